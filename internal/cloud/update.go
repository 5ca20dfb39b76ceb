package cloud

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
)

// Caller makes one request, in its turn in the account's budget.
type Caller func(request func(context.Context) error) error

// Retagger is a Driver that can change an instance's tags.
type Retagger interface {
	// Retag puts the wanted tags on and takes the former ones off. All others stay. It is idempotent.
	Retag(call Caller, id string, update v1.TagUpdate) error
}

// Regrouper is a Driver that can change an instance's firewalls or security groups.
type Regrouper interface {
	// Regroup gives an instance the wanted groups in place of the spec's. It is idempotent.
	Regroup(call Caller, id string, spec InstanceSpec, update v1.GroupUpdate) error
	// HasGroups is false if a listed instance is seen to have other groups than those. It makes no call.
	HasGroups(spec InstanceSpec, wanted []string, instance Instance) bool
}

// TagChange is an update of an instance's tags. With an Owner, it also puts Drover's own on.
type TagChange struct {
	v1.TagUpdate
	Owner Owner
}

// Tagger is Retag and Adopt, for a driver to embed that does both in one way.
type Tagger func(call Caller, id string, change TagChange) error

// Retag implements Retagger.
func (t Tagger) Retag(call Caller, id string, update v1.TagUpdate) error {
	return t(call, id, TagChange{TagUpdate: update})
}

// Adopt implements Driver's.
func (t Tagger) Adopt(call Caller, id string, owner Owner) error {
	return t(call, id, TagChange{Owner: owner})
}

// Retagged returns tags with an update applied. No update takes Drover's own off, or forges them.
func Retagged(tags map[string]string, update TagChange) map[string]string {
	next := map[string]string{}
	for key, value := range tags {
		if IsOurs(key) || !slices.Contains(update.Former, v1.Tag{Key: key, Value: value}) {
			next[key] = value
		}
	}
	maps.Copy(next, update.Owner.Tags(update.Wanted))
	return next
}

// FlatChanges is for clouds whose tags are plain strings. It returns those to put on and those to take off.
// same says whether the cloud takes two for one.
func FlatChanges(tags []string, update TagChange, same func(a, b string) bool) (add, remove []string) {
	among := func(list []string, tag string) bool {
		return slices.ContainsFunc(list, func(other string) bool { return same(tag, other) })
	}
	var former []string
	for _, tag := range update.Former {
		former = append(former, Owner{}.FlatTags(map[string]string{tag.Key: tag.Value})...)
	}
	wanted := update.Owner.FlatTags(update.Wanted)
	remove = lists.Filter(tags, func(tag string) bool { return among(former, tag) && !among(wanted, tag) })
	return slices.DeleteFunc(wanted, func(tag string) bool { return among(tags, tag) }), remove
}

// RetaggedFlat is Retagged for such clouds, if they heed case. It also says whether anything has changed.
func RetaggedFlat(tags []string, update TagChange) (next []string, changed bool) {
	add, remove := FlatChanges(tags, update, func(a, b string) bool { return a == b })
	next = slices.DeleteFunc(slices.Concat(tags, add), func(tag string) bool { return slices.Contains(remove, tag) })
	return next, len(add)+len(remove) > 0
}

// SameGroups compares two lists as sets.
func SameGroups(a, b []string) bool { return sets.New(a...).Equal(sets.New(b...)) }

// Fetch is call for a request with a result.
func Fetch[T any](call Caller, id string, get func(context.Context, string) (T, error)) (found T, err error) {
	err = call(func(ctx context.Context) (err error) {
		found, err = get(ctx, id)
		return err
	})
	return found, err
}
