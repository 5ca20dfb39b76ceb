package libvirt_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/simcore"
)

// failAt gives the nth moment from now, of those before and after each request, an error for a reply. The
// function that it returns ends that, and says which moment it was, if it came.
func (b *bench) failAt(n int, err error) func() (libvirtsim.Request, bool) {
	var mu sync.Mutex
	var hit libvirtsim.Request
	b.sim.Intercept(func(request libvirtsim.Request) error {
		mu.Lock()
		defer mu.Unlock()
		if n--; n != 0 {
			return nil
		}
		hit = request
		return err
	})
	return func() (libvirtsim.Request, bool) {
		b.sim.Intercept(nil)
		mu.Lock()
		defer mu.Unlock()
		return hit, n <= 0
	}
}

// definedID is the id of the first host's only domain, which a create that has not ended cannot return.
func (b *bench) definedID() (id string) {
	b.sim.Meddle(first, func(h *libvirtsim.Host) {
		for defined := range h.Domains {
			id = first + "/" + defined.String()
		}
	})
	return id
}

func TestCreateCutShortAtEveryStepLeavesNothingUnlisted(t *testing.T) {
	b := newBench(t)
	outcomes := map[cloud.State]int{}
	for n := 1; ; n++ {
		spec, end := b.Spec(), b.failAt(n, libvirtsim.ErrCut)
		_, err := b.Driver.Create(t.Context(), spec)
		at, cut := end()
		if !cut {
			break
		}
		domains, volumes := b.contents(first)
		if (len(volumes) > 0 && len(domains) != 1) || (err != nil && cloud.Classify(err).Refused && len(domains) > 0) {
			t.Fatalf("%+v: %#v, with the domains %q and the volumes %q", at, err, domains, volumes)
		}
		b.Clock.Step(time.Minute)
		listed := b.Listed()
		conformance.Equal(b.Bench, fmt.Sprintf("%+v: listed", at), len(listed), len(domains))
		for id, instance := range listed {
			conformance.Equal(b.Bench, fmt.Sprintf("%+v: owner", at), instance.Owner, spec.Owner)
			conformance.Equal(b.Bench, fmt.Sprintf("%+v: is running", at), instance.State == cloud.Running, len(b.Cloud.Live()) == 1)
			outcomes[instance.State]++
			b.Must(b.Driver.Delete(t.Context(), id))
		}
		b.wantContents(first, 0, 0)
	}
	if len(outcomes) != 2 || outcomes[cloud.Failed] < 10 || outcomes[cloud.Running] == 0 {
		t.Errorf("the servers that were left are %v", outcomes)
	}
}

func TestCreateRefusedAtEveryStepIsUndone(t *testing.T) {
	b := newBench(t)
	var refused []string
	// Odd moments are those before a request has its effect.
	for n := 1; !slices.Contains(refused, "DomainCreate") && n < 200; n += 2 {
		b.Listed()
		spec, end := b.Spec(), b.failAt(n, libvirtsim.Error{Code: 38, Message: "No space left on device"})
		_, err := b.Driver.Create(t.Context(), spec)
		at, _ := end()
		refused = append(refused, at.Procedure)
		b.WantRefusal(err, cloud.NoCapacity, "^host host-1: No space")
		b.wantContents(first, 0, 0)
	}
	for _, step := range []string{"DomainDefineXML", "StorageVolCreateXML", "StreamFinish", "DomainCreate"} {
		conformance.Equal(b.Bench, step+" was refused", slices.Contains(refused, step), true)
	}
}

func TestCreateThatCannotBeUndoneIsNoRefusal(t *testing.T) {
	b := newBench(t)
	b.sim.Intercept(func(request libvirtsim.Request) error {
		if request.Procedure == "DomainCreate" || request.Procedure == "StorageVolDelete" {
			return libvirtsim.Error{Code: 38, Message: "Read-only file system"}
		}
		return nil
	})
	_, err := b.Driver.Create(t.Context(), b.Spec())
	conformance.Equal(b.Bench, fmt.Sprintf("refused (%v)", err), cloud.Classify(err).Refused, false)
	b.wantContents(first, 1, 3)
}

func TestCreateUnderWayIsNeitherListedNorDeleted(t *testing.T) {
	b := newBench(t)
	reached, resume, created := make(chan struct{}), make(chan struct{}), make(chan error)
	b.sim.Intercept(func(request libvirtsim.Request) error {
		if request.Procedure == "DomainDefineXML" && request.Done {
			close(reached)
			<-resume
		}
		return nil
	})
	spec := b.Spec()
	go func() {
		_, err := b.Driver.Create(t.Context(), spec)
		created <- err
	}()
	<-reached
	id := b.definedID()
	conformance.Equal(b.Bench, "listed", len(b.Listed()), 0)
	conformance.Equal(b.Bench, "state", b.Get(id).State, cloud.Starting)
	b.WantRefusal(b.Driver.Delete(t.Context(), id), cloud.Busy, "being created")
	close(resume)
	b.Must(<-created)

	again, err := b.Driver.Create(t.Context(), spec)
	b.Must(err)
	conformance.Equal(b.Bench, "the id from the same create again", again, id)
	b.wantContents(first, 1, 3)
}

// A server that is shown and then denied has vanished, which is another fault than lag.
func TestTheSimulatorsLagHidesADomainFromItsDefinitionOn(t *testing.T) {
	b := newBench(t)
	b.Cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag = time.Hour, time.Hour })
	b.sim.Intercept(func(request libvirtsim.Request) error {
		if request.Procedure == "DomainCreate" {
			return libvirtsim.ErrCut
		}
		return nil
	})
	_, err := b.Driver.Create(t.Context(), b.Spec())
	conformance.Equal(b.Bench, "the create is cut short", cloud.Is(err, cloud.Unavailable), true)
	b.wantContents(first, 1, 3)
	id := b.definedID()

	b.Clock.Step(time.Minute)
	_, err = b.Driver.Get(t.Context(), id)
	b.WantRefusal(err, cloud.NotFound, "no host has")
	conformance.Equal(b.Bench, "listed within the lag", len(b.Listed()), 0)
	b.Clock.Step(time.Hour)
	conformance.Equal(b.Bench, "its state after the lag", b.Listed()[id].State, cloud.Failed)
}

func TestDeleteCutShortAtEveryStepGoesOn(t *testing.T) {
	b := newBench(t)
	partial := 0
	for n := 1; ; n++ {
		id, _ := b.Create(b.Spec())
		end := b.failAt(n, libvirtsim.ErrCut)
		err := b.Driver.Delete(t.Context(), id)
		at, cut := end()
		if !cut {
			b.Must(err)
			break
		}
		conformance.Equal(b.Bench, fmt.Sprintf("%+v: Unavailable (%v)", at, err), cloud.Is(err, cloud.Unavailable), true)
		if _, volumes := b.contents(first); len(volumes) == 1 || len(volumes) == 2 {
			partial++
		}
		if _, listed := b.Listed()[id]; listed {
			b.Must(b.Driver.Delete(t.Context(), id))
		}
		b.wantContents(first, 0, 0)
	}
	conformance.Equal(b.Bench, "cuts between two volumes", partial, 4)
}

func TestAServerThatDidNotStopKeepsItsVolumes(t *testing.T) {
	b := newBench(t)
	id, _ := b.Create(b.Spec())
	b.sim.Intercept(func(request libvirtsim.Request) error {
		if request.Procedure == "DomainDestroy" {
			return libvirtsim.Error{Code: 55, Message: "Requested operation is not valid"}
		}
		return nil
	})
	conformance.Equal(b.Bench, "Busy", cloud.Is(b.Driver.Delete(t.Context(), id), cloud.Busy), true)
	b.wantContents(first, 1, 3)
}

func TestVolumesOutliveNeitherTheDomainNorTheMachine(t *testing.T) {
	b := newBench(t)
	id, server := b.Create(b.Spec())
	prefix := "drover-" + server.ID
	b.sim.Meddle(first, func(h *libvirtsim.Host) {
		clear(h.Domains)
		for _, name := range []string{prefix + "-console.log.0", prefix + ".qcow2.1", prefix + ".snapshot"} {
			h.Volumes[name] = &libvirtsim.Volume{Name: name}
		}
	})
	conformance.Equal(b.Bench, "state after virsh undefine", b.Get(id).State, cloud.Failed)
	b.Must(b.Driver.Delete(t.Context(), id))
	_, err := b.Driver.Get(t.Context(), id)
	b.WantRefusal(err, cloud.NotFound, server.ID)
	_, volumes := b.contents(first)
	conformance.Equal(b.Bench, "the user's own copies", strings.Join(volumes, " "), prefix+".qcow2.1 "+prefix+".snapshot")
}

func TestWhatIsNotOursIsNeverTouched(t *testing.T) {
	b := newBench(t)
	spec := b.Spec()
	id, server := b.Create(spec)
	ours, other := uuid.MustParse(server.ID), uuid.New()
	var original libvirtsim.Domain
	b.sim.Meddle(first, func(h *libvirtsim.Host) { original = *h.Domains[ours] })
	b.Must(b.Driver.Delete(t.Context(), id))

	clone := &libvirtsim.Domain{Name: "clone", UUID: other, Metadata: original.Metadata}
	for name, test := range map[string]struct {
		domain *libvirtsim.Domain
		volume string
	}{
		"domain " + original.Name:               {domain: &libvirtsim.Domain{Name: original.Name, UUID: other}},
		"domain same-uuid":                      {domain: &libvirtsim.Domain{Name: "same-uuid", UUID: ours}},
		"volume drover-" + server.ID + ".qcow2": {domain: clone, volume: "drover-" + server.ID + ".qcow2"},
	} {
		b.sim.Meddle(first, func(h *libvirtsim.Host) {
			h.Domains, h.Volumes = map[uuid.UUID]*libvirtsim.Domain{test.domain.UUID: test.domain}, map[string]*libvirtsim.Volume{}
			if test.volume != "" {
				h.Volumes[test.volume] = &libvirtsim.Volume{Name: test.volume}
			}
		})
		before := fmt.Sprint(b.contents(first))
		_, err := b.Driver.Create(t.Context(), spec)
		b.WantRefusal(err, cloud.Unavailable, name+" is in the way")
		foreign := first + "/" + test.domain.UUID.String()
		conformance.Equal(b.Bench, name+": owner", b.Get(foreign).Owner, cloud.Owner{})
		for _, err := range []error{b.Driver.Delete(t.Context(), foreign), b.Driver.Start(t.Context(), foreign), b.Driver.Reboot(t.Context(), foreign)} {
			b.WantRefusal(err, cloud.Invalid, "not made by Drover")
		}
		conformance.Equal(b.Bench, name+": the host", fmt.Sprint(b.contents(first)), before)
	}
}

func TestAHostThatIsSilentOrRemovedLosesNoServer(t *testing.T) {
	b := newBench(t, first, second)
	spec := b.Spec()
	spec.Placement.Zone = second
	id, _ := b.Create(spec)
	b.wantContents(second, 1, 3)

	b.sim.Intercept(func(request libvirtsim.Request) error {
		if request.Host == second {
			return libvirtsim.ErrCut
		}
		return nil
	})
	_, listErr := b.Walk(b.Driver)
	_, getErr := b.Driver.Get(t.Context(), id)
	for _, err := range []error{listErr, getErr, b.Driver.Delete(t.Context(), id)} {
		b.WantRefusal(err, cloud.Unavailable, "^host host-2: ")
	}
	b.sim.Intercept(nil)

	b.use(libvirtsim.Account(b.address, first))
	conformance.Equal(b.Bench, "state without its host", b.Get(id).State, cloud.Indeterminate)
	b.WantRefusal(b.Driver.Delete(t.Context(), id), cloud.Invalid, "host-2 is no longer in")

	// Under a new id, it would be deleted as a second server of its Machine.
	renamed := libvirtsim.Account(b.address, second)
	renamed.Hosts[0].Name = "renamed"
	b.use(renamed)
	conformance.Equal(b.Bench, "state on a renamed host", b.Listed()[id].State, cloud.Running)
}

func TestAMigratedServerKeepsItsID(t *testing.T) {
	b := newBench(t, first, second)
	id, server := b.Create(b.Spec())
	var moved *libvirtsim.Domain
	b.sim.Meddle(first, func(h *libvirtsim.Host) {
		moved = h.Domains[uuid.MustParse(server.ID)]
		h.Domains[moved.UUID] = &libvirtsim.Domain{Name: moved.Name, UUID: moved.UUID, Metadata: moved.Metadata}
	})
	b.sim.Meddle(second, func(h *libvirtsim.Host) { h.Domains[moved.UUID] = moved })
	for how, instance := range map[string]cloud.Instance{"listed": b.Listed()[id], "by id": b.Get(id)} {
		conformance.Equal(b.Bench, how, instance.Zone+" "+string(instance.State), second+" Running")
	}
	b.Must(b.Driver.Start(t.Context(), id))
	conformance.Equal(b.Bench, "starts", b.Cloud.Calls(simcore.OpCreate, simcore.OpPower), 1)
	b.Must(b.Driver.Delete(t.Context(), id))
	b.wantContents(first, 0, 0)
	b.wantContents(second, 0, 0)
}

func TestAPausedServerDoesNotPassForOff(t *testing.T) {
	b := newBench(t)
	id, server := b.Create(b.Spec())
	b.sim.Meddle(first, func(h *libvirtsim.Host) { h.Domains[uuid.MustParse(server.ID)].Paused = true })
	conformance.Equal(b.Bench, "state", b.Get(id).State, cloud.Indeterminate)
}
