package cost

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// Use is why a server exists.
type Use string

// The uses.
const (
	Serving Use = "serving"
	// Surge is a server beyond its pool's replicas, or on its way out.
	Surge Use = "surge"
	// Kept is a failed server that its pool keeps for inspection.
	Kept     Use = "kept"
	Orphaned Use = "orphaned"
)

// Group is the servers that share a line.
type Group struct {
	Namespace    string          `json:"namespace"`
	Cluster      string          `json:"cluster,omitempty"`
	Pool         string          `json:"pool,omitempty"`
	Type         string          `json:"type,omitempty"`
	CapacityType v1.CapacityType `json:"capacityType"`
	Use          Use             `json:"use"`
}

// Line is what a group costs.
type Line struct {
	Group   `json:",inline"`
	Servers int `json:"servers"`
	Sum     `json:",inline"`
}

// Report is what a fleet costs.
type Report struct {
	Lines []*Line `json:"lines"`
	// Clusters are by namespace/name, and Pools by namespace/cluster/name.
	Clusters map[string]*Sum `json:"clusters"`
	Pools    map[string]*Sum `json:"pools"`
	Total    Sum             `json:"total"`
	Warnings []string        `json:"warnings,omitempty"`
	groups   map[Group]*Line
}

// Books has each account's prices.
type Books map[model.Key]Book

// Of prices every server that a Machine has, and every orphan.
func Of(fleet *explain.Fleet, books Books) *Report {
	r := &Report{Lines: []*Line{}, Clusters: map[string]*Sum{}, Pools: map[string]*Sum{}, Total: Sum{Monthly: map[string]Money{}}, groups: map[Group]*Line{}}
	room, used := map[model.PoolRef]int32{}, map[model.Key]sets.Set[string]{}
	uses := func(account model.Key, types ...string) { used[account] = used[account].Union(sets.New(types...)) }
	for _, pool := range explain.All[v1.Pool](fleet) {
		spec := pool.PoolSpec()
		room[model.RefOf(pool)] = *model.Either(spec.Replicas, new(int32(v1.MaxReplicas)))
		uses(model.Sibling(pool, spec.Template.Spec.AccountName), spec.Template.Spec.Instance.Types...)
	}
	machines := explain.All[*v1.Machine](fleet)
	slices.SortStableFunc(machines, func(a, b *v1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, m := range lists.Filter(machines, billed) {
		pool, account, use := model.PoolOf(m), model.Sibling(m, m.Spec.AccountName), Serving
		switch left, pooled := room[pool]; {
		case metav1.HasAnnotation(m.ObjectMeta, v1.AnnotationKeptUntil):
			use = Kept
		case model.Deleting(m) || (pooled && left == 0):
			use = Surge
		case pooled:
			room[pool]--
		}
		if at := m.Spec.Attempt.Placement; !used[account].Has(at.Type) {
			uses(account, at.Type)
		}
		r.add(Group{Namespace: m.Namespace, Cluster: m.Spec.ClusterName, Pool: pool.Name, Use: use}, books[account], m.Spec.Attempt.Placement, 1)
	}
	for _, account := range explain.All[*v1.CloudAccount](fleet) {
		key := model.KeyOf(account)
		for _, orphan := range account.Status.Orphans {
			uses(key, orphan.Placement.Type)
			r.add(Group{Namespace: account.Namespace, Cluster: orphan.ClusterName, Use: Orphaned}, books[key], orphan.Placement, 1)
		}
		if unlisted := int(account.Status.OrphanCount) - len(account.Status.Orphans); unlisted > 0 {
			r.add(Group{Namespace: account.Namespace, Use: Orphaned}, nil, v1.Placement{}, unlisted)
		}
		for _, p := range model.Either(account.Spec.Prices, &v1.Prices{}).Types {
			if !used[key].Has(p.Type) {
				r.Warnings = append(r.Warnings, fmt.Sprintf("CloudAccount %s has a price for the type %q, which none of its pools and servers has; they have: %s",
					account.Name, p.Type, cmp.Or(model.Some(sets.List(used[key])), "none")))
			}
		}
	}
	slices.SortFunc(r.Lines, func(a, b *Line) int { return slices.Compare(a.words(), b.words()) })
	return r
}

// billed reports whether a Machine has a server, or may have.
func billed(m *v1.Machine) bool {
	return m.Launched() && m.Spec.Attempt != nil && m.Status.FailureReason != v1.ReasonInstanceLost
}

func (r *Report) add(group Group, book Book, at v1.Placement, count int) {
	group.Type, group.CapacityType = at.Type, cmp.Or(at.CapacityType, v1.OnDemand)
	if r.groups[group] == nil {
		r.groups[group] = &Line{Group: group}
		r.Lines = append(r.Lines, r.groups[group])
	}
	r.groups[group].Servers += count
	sums := []*Sum{&r.groups[group].Sum, &r.Total}
	under := func(all map[string]*Sum, key string) {
		all[key] = cmp.Or(all[key], &Sum{})
		sums = append(sums, all[key])
	}
	if group.Cluster != "" {
		under(r.Clusters, group.Namespace+"/"+group.Cluster)
	}
	if group.Pool != "" {
		under(r.Pools, group.Namespace+"/"+group.Cluster+"/"+group.Pool)
	}
	for _, sum := range sums {
		sum.Add(book, at, count)
	}
}

func (g Group) words() []string {
	kind := cmp.Or(g.Type, "<unknown>")
	if g.CapacityType == v1.Spot {
		kind += " (Spot)"
	}
	return []string{g.Namespace, cmp.Or(g.Cluster, "<none>"), cmp.Or(g.Pool, "<none>"), kind, string(g.Use)}
}

// Text returns the report for a person.
func (r *Report) Text(screen terminal.Screen) string {
	page := &terminal.Page{Screen: screen}
	rows := [][]terminal.Cell{terminal.Cells("NAMESPACE", "CLUSTER", "POOL", "TYPE", "USE", "SERVERS", "A MONTH")}
	for _, line := range r.Lines {
		rows = append(rows, terminal.Cells(append(line.words(), strconv.Itoa(line.Servers), line.Text(false))...))
	}
	page.Table(rows)
	page.Blank()
	for _, part := range []struct {
		kind string
		sums map[string]*Sum
	}{{"Pool", r.Pools}, {"Cluster", r.Clusters}} {
		for _, name := range slices.Sorted(maps.Keys(part.sums)) {
			page.Wrap("", fmt.Sprintf("%s %s: %s", part.kind, name, part.sums[name].Text(false)))
		}
	}
	page.Wrap("", "In all, a month: "+r.Total.Text(false))
	if r.Total.Unknown > 0 {
		page.Wrap("", "Give the prices that are unknown in the CloudAccount's spec.prices.")
	}
	for _, warning := range r.Warnings {
		page.Wrap("Warning: ", warning)
	}
	return page.String()
}
