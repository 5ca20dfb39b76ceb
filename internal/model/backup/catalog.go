// Package backup decides when etcd is backed up, which backups stay, and what status says of them.
package backup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// A backup is two objects: NAME.age, and NAME.SIZE.sha256, which is written once the first has been read back. So
// a listing alone tells which backups were verified, and which have been cut short since.
var objectName = regexp.MustCompile(`^((\d{8}T\d{6}Z)-(v\d+\.\d+\.\d+)-[0-9a-f]{6})\.(?:age|(\d{1,18})\.sha256)$`)

var plainVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+`)

const timeLayout = "20060102T150405Z"

// abandonedAfter is when an object that was never verified can no longer be another leader's work in progress.
const abandonedAfter = 2 * Deadline

// Object is an entry of a store's listing, named from the cluster's folder.
type Object struct {
	Name string
	Size int64
}

// State says whether a backup can be relied on.
type State string

// The states of a backup.
const (
	// Verified was read back whole, and still has that size.
	Verified State = "Verified"
	// Unverified is being written, or its writer died.
	Unverified State = "Unverified"
	// Damaged was verified, and is now missing or of another size.
	Damaged State = "Damaged"
)

// Entry is one backup.
type Entry struct {
	Name    string    `json:"name"`
	Time    time.Time `json:"time"`
	Version string    `json:"version"`
	Size    int64     `json:"size"`
	State   State     `json:"state"`
	// Checksum names the object that vouches for it, if there is one.
	Checksum string `json:"-"`
}

// NewEntry names a backup that begins now. id is random, in hex.
func NewEntry(now time.Time, version, id string) Entry {
	now, version = now.UTC().Truncate(time.Second), cmp.Or(plainVersion.FindString(version), "v0.0.0")
	return Entry{Name: fmt.Sprintf("%s-%s-%.6s", now.Format(timeLayout), version, id), Time: now, Version: version, State: Unverified}
}

// Object names the backup's data.
func (e Entry) Object() string { return e.Name + ".age" }

// VerifiedAt returns the entry once that many bytes have been read back.
func (e Entry) VerifiedAt(size int64) Entry {
	e.Size, e.State, e.Checksum = size, Verified, fmt.Sprintf("%s.%d.sha256", e.Name, size)
	return e
}

// Ref is the entry as status shows it.
func (e Entry) Ref() *v1.BackupRef {
	return &v1.BackupRef{Name: e.Name, Time: metav1.NewTime(e.Time), Size: e.Size}
}

// Catalog is a cluster's backups, newest first.
type Catalog []Entry

// CatalogOf finds the backups in a listing. Objects with other names are not Drover's, and are left out.
func CatalogOf(objects []Object) Catalog {
	entries, sizes, verifiedAt := map[string]Entry{}, map[string]int64{}, map[string]int64{}
	for _, object := range objects {
		parts := objectName.FindStringSubmatch(object.Name)
		if parts == nil {
			continue
		}
		taken, err := time.Parse(timeLayout, parts[2])
		if err != nil {
			continue
		}
		entry := entries[parts[1]]
		entry.Name, entry.Time, entry.Version = parts[1], taken, parts[3]
		if size, err := strconv.ParseInt(parts[4], 10, 64); err == nil {
			entry.Checksum, verifiedAt[entry.Name] = object.Name, size
		} else {
			sizes[entry.Name] = object.Size
		}
		entries[entry.Name] = entry
	}
	catalog := Catalog{}
	for name, entry := range entries {
		switch entry.Size = sizes[name]; {
		case entry.Checksum == "":
			entry.State = Unverified
		case entry.Size == verifiedAt[name] && entry.Size > 0:
			entry.State = Verified
		default:
			entry.State = Damaged
		}
		catalog = append(catalog, entry)
	}
	slices.SortFunc(catalog, func(a, b Entry) int { return strings.Compare(b.Name, a.Name) })
	return catalog
}

// Verified returns the backups that can be relied on.
func (c Catalog) Verified() Catalog { return c.in(Verified) }

func (c Catalog) in(state State) Catalog {
	return lists.Filter(c, func(e Entry) bool { return e.State == state })
}

// Choose returns the backup of that name or, for "", the newest that was ever verified.
func (c Catalog) Choose(name string) (Entry, bool) {
	return c.first(func(e Entry) bool { return e.Name == name || (name == "" && e.State != Unverified) })
}

func (c Catalog) first(matches func(Entry) bool) (Entry, bool) {
	found := lists.First(c, matches)
	return found, found.Name != ""
}

// Named returns what a backup's name tells of it.
func Named(name string) (Entry, bool) {
	return CatalogOf([]Object{{Name: Entry{Name: name}.Object()}}).Choose(name)
}

// Prune returns the backups to delete now that fresh has been verified. Only verified ones count toward keep, and
// none that is as new as fresh goes, so a clock that was set back deletes nothing that it should not.
func (c Catalog) Prune(fresh Entry, keep int) (surplus Catalog) {
	if fresh.State != Verified {
		return nil
	}
	kept := 1
	for _, entry := range c {
		switch {
		case !entry.Time.Before(fresh.Time):
		case entry.State == Verified && kept < keep:
			kept++
		case entry.State == Verified, fresh.Time.Sub(entry.Time) > abandonedAfter:
			surplus = append(surplus, entry)
		}
	}
	return surplus
}

// AbandonedUpload reports whether an unfinished upload is a backup's, and can no longer be under way.
func AbandonedUpload(name string, now time.Time) bool {
	found := CatalogOf([]Object{{Name: name}})
	return len(found) > 0 && now.Sub(found[0].Time) > abandonedAfter
}

// Latest returns the newest verified backup. One from the future would stop the schedule, and is passed over.
func (c Catalog) Latest(now time.Time) (Entry, bool) {
	return c.Verified().first(func(e Entry) bool { return !fromTheFuture(e.Time, now) })
}

func fromTheFuture(taken, now time.Time) bool { return taken.After(now.Add(time.Minute)) }

// Damage names the backups that have changed in the store since they were verified.
func (c Catalog) Damage() model.Cause {
	names := lists.Map(c.in(Damaged), func(e Entry) string { return e.Name })
	if len(names) == 0 {
		return model.Cause{}
	}
	return model.Cause{Reason: v1.ReasonBackupDamaged, Message: "these backups were verified, and have since been cut short or removed in the store: " + model.Some(names)}
}

// Header is all that a restore needs besides the snapshot.
type Header struct {
	Format string `json:"format"`
	// Name and Time are the backup's own, so that one cannot pass for another by its object's name.
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Cluster is the WorkloadCluster's name, and the next two are its spec.id and spec.clusterUID.
	Cluster    string `json:"cluster"`
	ClusterID  string `json:"clusterID"`
	ClusterUID string `json:"clusterUID"`
	Endpoint   string `json:"endpoint"`
	Version    string `json:"version"`
	// ClusterConfiguration is kubeadm's, in YAML.
	ClusterConfiguration string `json:"clusterConfiguration"`
	// Roots are the certificates and keys in PEM, by their paths below /etc/kubernetes/pki.
	Roots map[string]string `json:"roots"`
}
