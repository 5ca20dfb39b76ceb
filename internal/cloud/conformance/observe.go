package conformance

import (
	"context"
	"fmt"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
)

func paging(b *Bench) {
	Equal(b, "instances in an empty account", len(b.Listed()), 0)
	b.Cloud.Set(func(d *simcore.Dials) { d.PageSize = 3 })
	for i := range 8 {
		b.Cloud.Plant(simcore.Server{ID: fmt.Sprint(9_000_000 + i), Account: simcore.Token, Name: fmt.Sprint("foreign-", i), Metal: b.Subject.Instance.BareMetal()})
	}
	id, _ := b.Create(b.Spec())
	listed := b.Listed()
	Equal(b, "instances on three pages", len(listed), 9)
	for _, instance := range listed {
		Equal(b, instance.Name+" has an owner", instance.Owner != cloud.Owner{}, instance.ID == id)
	}

	b.Cloud.Set(func(d *simcore.Dials) { d.FailPage = 2 })
	_, err := b.Walk(b.Driver)
	Equal(b, fmt.Sprintf("a failed page is Unavailable (%v)", err), cloud.Is(err, cloud.Unavailable), true)
}

// emptyLastPage deletes the only server of the last page while the listing is on its way there.
func emptyLastPage(b *Bench) {
	b.Cloud.Set(func(d *simcore.Dials) { d.PageSize = 2 })
	b.Create(b.Spec())
	b.Create(b.Spec())
	_, last := b.Create(b.Spec())
	seen := 0
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		page, err := b.Driver.List(b.Context(), cursor)
		b.Must(err)
		if seen, cursor = seen+len(page.Instances), page.Next; seen > 0 {
			b.Cloud.Meddle(last.ID, func(s *simcore.Server) { s.Gone = s.Created })
		}
		if pages > 10 {
			b.Fatal("the listing has no last page")
		}
	}
	Equal(b, "instances", seen, 2)
}

func unclearReplies(b *Bench) {
	id, _ := b.Create(b.Spec())
	for name, fault := range map[string]simcore.Fault{
		"web page": simcore.Garble, "empty object": simcore.Empty, "502": simcore.FailBefore, "lost reply": simcore.LoseReply, "404": simcore.NotFound,
	} {
		b.Fail(simcore.OpList, fault)
		if _, err := b.Walk(b.Driver); err == nil {
			b.Errorf("%s: taken for a listing", name)
		}
		b.Fail(simcore.OpGet, fault)
		// A 404 in the cloud's own words does mean "not found". The core confirms it with a listing.
		if _, err := b.Driver.Get(b.Context(), id); err == nil || (cloud.Is(err, cloud.NotFound) && fault != simcore.NotFound) {
			b.Errorf("%s: a lookup gave %#v", name, err)
		}
	}
}

func lag(b *Bench) {
	b.Cloud.Set(func(d *simcore.Dials) { d.GetLag, d.ListLag = time.Minute, 2*time.Minute })
	id, _ := b.Create(b.Spec())
	_, err := b.Driver.Get(b.Context(), id)
	b.WantRefusal(err, cloud.NotFound, ".")
	b.WantRefusal(b.Driver.Delete(b.Context(), id), cloud.NotFound, ".")
	b.Clock.Step(time.Minute)
	Equal(b, "found by id", b.Get(id).ID, id)
	Equal(b, "listed too early", len(b.Listed()), 0)
	b.Clock.Step(time.Minute)
	Equal(b, "listed", b.Listed()[id].ID, id)
}

func deletion(b *Bench) {
	id, _ := b.Create(b.Spec())
	bystander, _ := b.Create(b.Spec())
	b.Cloud.Set(func(d *simcore.Dials) { d.Locked = true })
	err := b.Driver.Delete(b.Context(), id)
	Equal(b, fmt.Sprintf("a locked instance is Busy (%v)", err), cloud.Is(err, cloud.Busy), true)
	Equal(b, "requests", b.Cloud.Calls(simcore.OpDelete), 1)

	b.Cloud.Set(func(d *simcore.Dials) { d.Locked, d.DeleteTime = false, time.Minute })
	for range 3 {
		if err := b.Driver.Delete(b.Context(), id); err != nil {
			b.WantRefusal(err, cloud.NotFound, ".")
		}
		b.Clock.Step(40 * time.Second)
	}
	_, err = b.Driver.Get(b.Context(), id)
	b.WantRefusal(err, cloud.NotFound, ".")
	Equal(b, "listed", len(b.Listed()), 1)
	Equal(b, "the other instance", b.Get(bystander).State, cloud.Running)
}

func identity(b *Bench) {
	of := func(token string) string {
		name, err := b.Connect(token).Identity(b.Context())
		b.Must(err)
		return name
	}
	first := of(simcore.Token)
	Equal(b, "asked again", of(simcore.Token), first)
	Equal(b, "is empty, the token itself, or another account's", first == "" || first == simcore.Token || first == of(simcore.OtherToken), false)

	id, _ := b.Create(b.Spec())
	b.Driver = b.Connect(simcore.OtherToken)
	Equal(b, "instances in the other account", len(b.Listed()), 0)
	b.WantRefusal(b.Driver.Delete(b.Context(), id), cloud.NotFound, ".")
}

func power(b *Bench) {
	id, server := b.Create(b.Spec())
	b.Cloud.Meddle(server.ID, func(s *simcore.Server) { s.Stopped = true })
	Equal(b, "state", b.Get(id).State, cloud.Stopped)
	b.Must(b.Driver.Start(b.Context(), id))
	Equal(b, "state once started", b.Get(id).State, cloud.Running)
	b.Must(b.Driver.Reboot(b.Context(), id))
	server = b.Server(server.Name)
	Equal(b, "starts and reboots", [2]int{server.Starts, server.Reboots}, [2]int{1, 1})
}

// A reboot that is unanswered is not sent again, so only its own lost reply may make it that.
func lostReboot(b *Bench) {
	id, server := b.Create(b.Spec())
	b.Fail(simcore.OpPower, simcore.LoseReply)
	failure := cloud.Classify(b.Driver.Reboot(b.Context(), id))
	Equal(b, "unanswered, with its reply lost", failure != nil && failure.Unanswered, true)
	Equal(b, "reboots", b.Server(server.Name).Reboots, 1)

	b.Cloud.Set(func(d *simcore.Dials) {
		d.Intercept = func(call simcore.Call) simcore.Fault {
			if call.Op == simcore.OpPower {
				return simcore.NoFault
			}
			return simcore.LoseReply
		}
	})
	b.Driver = b.Connect(simcore.Token)
	failure = cloud.Classify(b.Driver.Reboot(b.Context(), id))
	Equal(b, "unanswered, with an earlier reply lost", failure != nil && failure.Unanswered, false)
}

func powerOff(b *Bench) {
	id, server := b.Create(b.Spec())
	bystander, _ := b.Create(b.Spec())
	b.Fail(simcore.OpPower, simcore.FailBefore)
	Equal(b, "a power-off that failed is an error", b.Driver.PowerOff(b.Context(), id) != nil, true)
	b.Fail(simcore.OpPower, simcore.NoFault)
	for range 2 {
		b.Must(b.Driver.PowerOff(b.Context(), id))
		Equal(b, "state", b.Get(id).State, cloud.Stopped)
	}
	Equal(b, "requests", b.Cloud.Calls(simcore.OpPower), 3)
	Equal(b, "the other instance", b.Get(bystander).State, cloud.Running)
	b.Must(b.Driver.Start(b.Context(), id))
	Equal(b, "state once started", b.Get(id).State, cloud.Running)
	server = b.Server(server.Name)
	Equal(b, "power-offs, starts and reboots", [3]int{server.PowerOffs, server.Starts, server.Reboots}, [3]int{1, 1, 0})

	b.Must(b.Driver.PowerOff(b.Context(), id))
	b.Must(b.Driver.Delete(b.Context(), id))
	Equal(b, "servers once the one that is off is deleted", len(b.Cloud.Live()), 1)
}

func amnesia(b *Bench) {
	id, server := b.Create(b.Spec())
	b.Cloud.Set(func(d *simcore.Dials) { d.Amnesia = true })
	Equal(b, "listed", len(b.Listed()), 0)
	_, err := b.Driver.Get(b.Context(), id)
	b.WantRefusal(err, cloud.NotFound, ".")
	for _, call := range []func(context.Context, string) error{b.Driver.PowerOff, b.Driver.Reboot, b.Driver.Start, b.Driver.Delete} {
		b.WantRefusal(call(b.Context(), id), cloud.NotFound, ".")
	}
	b.Cloud.Set(func(d *simcore.Dials) { d.Amnesia = false })
	Equal(b, "state afterwards", b.Listed()[id].State, cloud.Running)
	server = b.Server(server.Name)
	Equal(b, "power calls that worked", server.PowerOffs+server.Starts+server.Reboots, 0)
}
