package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// Abandoning says what letting go of a deleted Machine leaves behind. The account may be nil.
func Abandoning(machine *v1.Machine, in *v1.CloudAccount) []string {
	var left []string
	switch attempt := machine.Spec.Attempt; {
	case !machine.Launched():
		left = append(left, "It has no server, so none is left.")
	case attempt != nil && attempt.InstanceID == "" && in != nil:
		left = append(left, "Its create may have made a server. If that shows within a day, Drover destroys it. Later, it is an orphan.")
	default:
		id := cmp.Or(machine.Spec.ProviderID, machine.Name)
		if attempt != nil {
			id = cmp.Or(attempt.InstanceID, id) + " (" + Place(attempt.Placement) + ")"
		}
		left = append(left, fmt.Sprintf("Server %s of CloudAccount %s is left running and billed, if it still exists.", id, machine.Spec.AccountName))
		if in != nil && in.Spec.Orphans.Policy == v1.OrphanDelete {
			left = append(left, "That server becomes an orphan, which the account's orphans.policy destroys after its grace period and a drain.")
		} else if in != nil {
			left = append(left, "That server shows in drover orphans. If the CloudAccount is deleted, it stays for as long as it can list that server.")
		}
	}
	if machine.Status.Resources != nil {
		left = append(left, "Its ports, volumes and addresses are left in the cloud, for you to delete.")
	}
	if node := machine.Status.NodeRef; node != nil {
		left = append(left, fmt.Sprintf("Node %s is left in WorkloadCluster %s, with any pods that it still runs.", node.Name, machine.Spec.ClusterName))
	}
	return left
}

// Orphans are the instances with Drover's tags and no Machine.
type Orphans struct {
	Orphans []Orphan `json:"orphans"`
	// Resources are the ports, volumes and addresses without a Machine. Drover never deletes those.
	Resources []OrphanedResource `json:"resources,omitempty"`
	// Warnings say where the list may be incomplete.
	Warnings []string `json:"warnings,omitempty"`
}

// Orphan is one such instance.
type Orphan struct {
	Account   Ref `json:"account"`
	v1.Orphan `json:",inline"`
	// Kept says why it may not be deleted now, if so.
	Kept string `json:"kept,omitempty"`
	// Requested is true if its deletion has been asked for.
	Requested bool `json:"requested,omitempty"`
}

// OrphanedResource is one such resource.
type OrphanedResource struct {
	Account             Ref `json:"account"`
	v1.OrphanedResource `json:",inline"`
}

// Orphans lists the orphans of some accounts. Forcing waives the grace period and the cap, and no other guard.
func (f *Fleet) Orphans(accounts []*v1.CloudAccount, force bool, now time.Time) Orphans {
	all := Orphans{Orphans: []Orphan{}}
	for _, a := range accounts {
		ref, unready := RefOf(a), fault(a)
		blind := !unready.none() && unready.Reason != v1.ReasonInUse
		if blind {
			all.Warnings = append(all.Warnings, fmt.Sprintf("%s shows %s, so its list may be out of date.", ref, unready.Reason))
		}
		for _, id := range inventory.Abandoned(a) {
			if !slices.ContainsFunc(a.Status.Orphans, func(o v1.Orphan) bool { return o.InstanceID == id }) {
				all.Orphans = append(all.Orphans, Orphan{Account: ref, Orphan: v1.Orphan{InstanceID: id, Abandoned: true}, Kept: "it was abandoned, and the account does not list it now"})
			}
		}
		for _, resource := range a.Status.OrphanedResources {
			all.Resources = append(all.Resources, OrphanedResource{ref, resource})
		}
		if unlisted := int(a.Status.OrphanCount+a.Status.OrphanedResourceCount) - len(a.Status.Orphans) - len(a.Status.OrphanedResources); unlisted > 0 {
			all.Warnings = append(all.Warnings, fmt.Sprintf("%s has %d more, which show once these are gone.", ref, unlisted))
		}
		restoring := slices.ContainsFunc(All[v1.Pool](f), func(p v1.Pool) bool {
			return p.GetNamespace() == a.Namespace && !model.IsRevision(p) && model.Restored(p)
		})
		ours := len(slices.DeleteFunc(slices.Clone(a.Status.Orphans), func(o v1.Orphan) bool { return o.ClusterName == "" }))
		grace, limit := inventory.OrphanLimits(a.Spec.Orphans)
		for _, found := range a.Status.Orphans {
			o := Orphan{Account: ref, Orphan: found, Requested: inventory.DeletionRequested(a.Annotations, found)}
			switch cluster, _ := f.objects[ref.sibling(v1.KindWorkloadCluster, found.ClusterName)].(*v1.WorkloadCluster); {
			case cluster == nil && !found.Abandoned:
				o.Kept = "it is of no cluster in this namespace, and may be another Drover's"
			case !model.Paused(cluster).None():
				o.Kept = "its cluster is paused"
			case restoring || (cluster != nil && !model.Stamped(cluster)):
				o.Kept = "a restore is under way"
			case inventory.AwaitsCluster(cluster, found):
				o.Kept = "its cluster has yet to answer, so nothing shows what runs on it; if you are sure, delete it at the cloud's console"
			case blind:
				o.Kept = "the account cannot be listed"
			case force || o.Requested:
			case now.Sub(found.Since.Time) < grace:
				o.Kept = "its grace period lasts another " + Age(now, found.Since.Add(grace)) + "; --force waives that"
			case ours > limit:
				o.Kept = fmt.Sprintf("more than %d at once suggest a partial restore; --force waives that", limit)
			}
			all.Orphans = append(all.Orphans, o)
		}
	}
	return all
}

// Text returns the orphans as a table. If deleting, it says what will become of each.
func (o Orphans) Text(view View, deleting bool) string {
	page := &terminal.Page{Screen: view.Screen}
	table := &treeTable{View: view}
	table.add("NAMESPACE", terminal.Cells("ACCOUNT", "ID", "NAME", "CLUSTER", "SINCE", "FATE")...)
	for _, orphan := range o.Orphans {
		fate := terminal.Cell{Text: "can be destroyed with --delete"}
		switch {
		case orphan.Kept != "":
			fate.Text = "left running: " + orphan.Kept
		case deleting && orphan.Node != "":
			fate = terminal.Cell{Text: "is the Ready Node " + orphan.Node + ", which will be drained and destroyed", Colour: terminal.Red}
		case deleting:
			fate = terminal.Cell{Text: "will be destroyed", Colour: terminal.Red}
		case orphan.Requested || orphan.Waiting != "":
			fate.Text = strings.TrimSuffix("being destroyed: "+orphan.Waiting, ": ")
		case orphan.Node != "":
			fate.Text = "is the Ready Node " + orphan.Node + "; can be drained and destroyed with --delete"
		}
		table.add(orphan.Account.Namespace, append(terminal.Cells(
			orphan.Account.Name, orphan.InstanceID, orphan.Name, cmp.Or(orphan.ClusterName, "<none>"), Age(orphan.Since.Time, view.Now)), fate)...)
	}
	for _, r := range o.Resources {
		table.add(r.Account.Namespace, terminal.Cells(r.Account.Name, r.Kind+" "+r.ID, r.Name, cmp.Or(r.ClusterName, "<none>"), "", "left: delete it in the cloud")...)
	}
	if len(o.Orphans)+len(o.Resources) == 0 {
		page.Wrap("", "No orphans.")
	} else {
		page.Table(table.rows)
	}
	for _, warning := range o.Warnings {
		page.Wrap("Warning: ", warning)
	}
	return page.String()
}
