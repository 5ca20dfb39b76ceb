// Package destroy is the destroy protocol. Check is the only source of a Permit, and no server is deleted, powered
// off or rebooted, and no Node or member of etcd removed, without one. docs/architecture.md gives the reason for each rule.
package destroy

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// DeleteNode is the act on a Node. Those on a server are inventory.Delete, PowerOff and Reboot.
const DeleteNode inventory.Operation = "delete-node"

// RemoveMember is the act on a member of etcd.
const RemoveMember inventory.Operation = "remove-member"

// memberPermitLife is how long a member list may be acted on.
const memberPermitLife = 15 * time.Second

// permitLife is how long a call that rests on a passing state may wait for its turn.
const permitLife = 30 * time.Second

// Case is all that one act is decided on.
type Case struct {
	Act inventory.Operation
	Evidence
	// Current is true once the API server itself has confirmed the objects that the act was decided on.
	Current bool
	// Held is what in those objects forbids the act: a pause, Retain or a hook.
	Held model.Cause
	// Health and Identity are those of the session that gathered the evidence.
	Health   inventory.Health
	Identity string
	// Foreign is true if the record puts the server in another cloud account.
	Foreign bool
	// Retained is true if the server was let go earlier.
	Retained bool
	// Drained is true if the server has no pods left to move, or if its drain's timeout has passed.
	Drained bool
	// Overdue is true if the health timeout of a silent Node has passed, and no brake holds.
	Overdue bool

	// Quorum is why etcd cannot spare the member, or the server that it runs on.
	Quorum model.Cause
	// For RemoveMember: its id, and when the list was asked for.
	MemberID string
	Listed   time.Time

	// For a Machine's stray, and for DeleteNode: the Machine that it was taken for.
	MachineName, MachineID string

	// For DeleteNode: the Node, the server that it was taken for, and whether that server is gone.
	Node       *corev1.Node
	ProviderID string
	ServerGone bool
}

// Permit is the leave for one act. The zero value allows nothing.
type Permit struct {
	act                  inventory.Operation
	instanceID, identity string
	node                 v1.NodeRef
	expires              time.Time
}

// Allows reports whether the permit covers a call, under those credentials and at that time.
func (p Permit) Allows(act inventory.Operation, instanceID, identity string, now time.Time) bool {
	return p.act == act && p.instanceID == instanceID && p.identity == identity && (p.expires.IsZero() || now.Before(p.expires))
}

// Node returns the Node that may be deleted, if there is one.
func (p Permit) Node() (v1.NodeRef, bool) { return p.node, p.act == DeleteNode }

// Member returns the id of the member of etcd that may be removed at that time, if there is one.
func (p Permit) Member(now time.Time) (string, bool) {
	return p.instanceID, p.act == RemoveMember && now.Before(p.expires)
}

// What is missing when only a look can tell. The caller makes it, and asks again.
var (
	Unconfirmed = model.Cause{Reason: v1.ReasonDeleting, Message: "confirming that nothing has been edited"}
	NotSeenOff  = model.Cause{Reason: v1.ReasonDeleting, Message: "confirming that the server is off"}
)

// Check returns the permit for an act, or names what is missing.
func Check(c Case) (Permit, model.Cause) {
	if c.Act == DeleteNode {
		if missing := cmp.Or(c.Held, c.nodeIsOursAlone()); !missing.None() {
			return Permit{}, missing
		}
		return Permit{act: DeleteNode, node: v1.NodeRef{Name: c.Node.Name, UID: c.Node.UID}}, model.Cause{}
	}
	if c.Act == RemoveMember {
		if missing := cmp.Or(c.Held, c.Quorum); !missing.None() {
			return Permit{}, missing
		} else if !c.Current {
			return Permit{}, Unconfirmed
		}
		return Permit{act: RemoveMember, instanceID: c.MemberID, expires: c.Listed.Add(memberPermitLife)}, model.Cause{}
	}
	if missing := cmp.Or(c.Held, c.Quorum, c.believable(), c.OursAlone(), c.podsAreSafe()); !missing.None() {
		return Permit{}, missing
	}
	if !c.Current {
		return Permit{}, Unconfirmed
	}
	permit := Permit{act: c.Act, instanceID: c.Server.ID, identity: c.Identity}
	if c.Act != inventory.Delete || !c.Drained {
		permit.expires = c.Now.Add(permitLife)
	}
	return permit, model.Cause{}
}

func (c Case) believable() model.Cause {
	switch {
	case c.Foreign:
		return model.Cause{Reason: v1.ReasonAccountChanged, Message: "the credentials are for another cloud account than the one that holds the instance"}
	case c.Health.Problem.Reason == v1.ReasonThrottled && c.Act == inventory.Delete && c.Drained && c.Server.Listed:
		// It rests on no state of the server, and stops the bill while a 429 keeps listings from completing.
		return model.Cause{}
	case c.Health.Problem.None() && c.Server.Instance == nil:
		return model.Cause{Reason: v1.ReasonInstanceUnknown, Message: "the cloud does not show the instance"}
	default:
		return c.Health.Problem
	}
}

// OursAlone says why a server is not Drover's to destroy, nor to drain, or nothing.
func (c Case) OursAlone() model.Cause {
	switch i := slices.IndexFunc(c.Nodes, func(node *corev1.Node) bool { return model.NodeReady(node) && c.joinedForAnother(node) }); {
	case i >= 0:
		// Where a name is a tag, it is copied with the rest.
		return model.Cause{Reason: v1.ReasonDuplicateInstance, Message: "its Node " + c.Nodes[i].Name + " joined for another Machine, so the tags were copied onto it"}
	case c.Server.BoundTo != "":
		return model.Cause{Reason: v1.ReasonDuplicateInstance, Message: "it is the server of Machine " + c.Server.BoundTo}
	case c.Retained:
		return model.Cause{Reason: v1.ReasonDuplicateInstance, Message: "it was retained"}
	default:
		return model.Cause{}
	}
}

func (c Case) podsAreSafe() model.Cause {
	switch fence := c.Overdue && c.Silent(); {
	case c.Act == inventory.PowerOff && !fence:
		return model.Cause{Reason: v1.ReasonDraining, Message: "only the server of a silent Node is powered off, after its health timeout"}
	case c.Act == inventory.PowerOff, c.Drained, c.Act == inventory.Reboot && fence, c.Act == inventory.Delete && c.Off():
		return model.Cause{}
	case c.Act == inventory.Delete && fence && c.CannotPowerOff():
		return model.Cause{}
	case c.Act == inventory.Delete && c.SeemsOff():
		return NotSeenOff
	default:
		return model.Cause{Reason: v1.ReasonDraining, Message: "its Node is not drained"}
	}
}

// nodeIsOursAlone allows for a kubelet that has taken over the Node of an earlier server of its name.
func (c Case) nodeIsOursAlone() model.Cause {
	switch node := c.Node; {
	case !c.ServerGone:
		return model.Cause{Reason: v1.ReasonDeleting, Message: "the server of Node " + node.Name + " is not gone"}
	case c.IsAnothers(node):
		return model.Cause{Reason: v1.ReasonInstanceNotOwned, Message: "Node " + node.Name + " is another server's"}
	default:
		return model.Cause{}
	}
}

// IsAnothers reports whether anything on a Node refers to another server or Machine.
func (c Case) IsAnothers(node *corev1.Node) bool {
	return differs(cloud.NormalizeProviderID(node.Spec.ProviderID), cloud.NormalizeProviderID(c.ProviderID)) || c.joinedForAnother(node)
}

func (c Case) joinedForAnother(node *corev1.Node) bool {
	return differs(node.Labels[v1.LabelMachineID], c.MachineID) || differs(node.Annotations[v1.AnnotationMachine], c.MachineName)
}

func differs(has, ours string) bool { return has != "" && ours != "" && has != ours }
