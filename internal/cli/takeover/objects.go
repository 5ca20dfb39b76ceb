// Package takeover works out how another controller is stopped and made to let go of its servers, and carries that out.
package takeover

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"drover.dev/drover/internal/lists"
)

// Owner is a controller that servers are taken from. It is empty for servers that were made by hand.
type Owner string

// The owners.
const (
	ClusterAPI        Owner = "cluster-api"
	MachineController Owner = "machine-controller"
)

func (o Owner) has(group string) bool {
	if o == ClusterAPI {
		return group == "cluster.x-k8s.io" || strings.HasSuffix(group, ".cluster.x-k8s.io")
	}
	return group == "cluster.k8s.io"
}

// Object is one of an owner's, with the few fields that decide a takeover.
type Object struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Paused   bool      `json:"paused"`
		Topology *struct{} `json:"topology"`
	} `json:"spec"`
	Status struct {
		NodeRef struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
	} `json:"status"`

	raw      json.RawMessage
	resource schema.GroupVersionResource
}

// Read decodes an object. Another kind's field of the same name may have any type.
func Read(raw json.RawMessage) (*Object, error) {
	object := &Object{raw: raw}
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(raw, object); err != nil && !errors.As(err, &mismatch) {
		return nil, err
	}
	return object, nil
}

func (o *Object) String() string { return o.Kind + " " + o.Name }

// Objects are an owner's, in one namespace.
type Objects []*Object

func (all Objects) where(holds func(*Object) bool) Objects { return lists.Filter(all, holds) }

func (all Objects) ofKind(kinds ...string) Objects {
	return all.where(func(o *Object) bool { return slices.Contains(kinds, o.Kind) })
}

// below returns the roots and all that they own, at any depth. An object comes after its owners.
func (all Objects) below(roots Objects) Objects {
	owned := map[types.UID]Objects{}
	for _, object := range all {
		for _, owner := range object.OwnerReferences {
			owned[owner.UID] = append(owned[owner.UID], object)
		}
	}
	depth := map[*Object]int{}
	for level, layer := 0, roots; len(layer) > 0 && level < maxDepth; level++ {
		var next Objects
		for _, object := range layer {
			if at, seen := depth[object]; !seen || at < level {
				depth[object], next = level, append(next, owned[object.UID]...)
			}
		}
		layer = next
	}
	found := all.where(func(o *Object) bool { _, is := depth[o]; return is })
	slices.SortStableFunc(found, func(a, b *Object) int { return depth[a] - depth[b] })
	return found
}

// maxDepth ends a cycle of references. Cluster API's longest chain has six links.
const maxDepth = 12
