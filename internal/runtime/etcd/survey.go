package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/quorum"
)

// maxMembers bounds the connections that a member list can make Drover open.
const maxMembers = 32

// listing is one seed's answer.
type listing struct {
	members []*etcdserverpb.Member
	alarms  []*etcdserverpb.AlarmMember
	// confirmed is true if a quorum stands behind it.
	confirmed bool
	err       error
}

func (c *client) Survey(ctx context.Context, access Access) quorum.Survey {
	survey := quorum.Survey{Began: c.clock.Now()}
	list := c.bestListing(ctx, access)
	if list.err == nil && len(list.members) > maxMembers {
		list.err = fmt.Errorf("etcd lists more than %d members", maxMembers)
	}
	if list.err != nil {
		survey.Problem = model.Cause{Reason: v1.ReasonMembersUnknown, Message: sanitize.Message(list.err.Error())}
		return survey
	}
	survey.Members = make([]v1.Member, len(list.members))
	var asking sync.WaitGroup
	for i, member := range list.members {
		asking.Go(func() { survey.Members[i] = c.examine(ctx, access, member) })
	}
	asking.Wait()
	slices.SortFunc(survey.Members, func(a, b v1.Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	survey.Alarms = lists.Map(list.alarms, func(alarm *etcdserverpb.AlarmMember) string { return alarm.Alarm.String() })
	survey.Alarms = slices.Compact(slices.Sorted(slices.Values(survey.Alarms)))
	if !list.confirmed {
		survey.Problem = quorum.Leaderless(survey.Members)
	}
	return survey
}

// bestListing returns the first list that a quorum confirms, or else any, or else the first seed's failure.
func (c *client) bestListing(ctx context.Context, access Access) listing {
	if len(access.Seeds) == 0 {
		return listing{err: errors.New("no member's address is known")}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	all, ended := make([]listing, len(access.Seeds)), make(chan int, len(access.Seeds))
	for i, seed := range access.Seeds {
		go func() {
			all[i] = c.list(ctx, access, v1.Member{Name: seed.Name, Address: seed.Address})
			ended <- i
		}()
	}
	for range access.Seeds {
		if i := <-ended; all[i].confirmed {
			return all[i]
		}
	}
	return all[max(slices.IndexFunc(all, func(l listing) bool { return l.err == nil }), 0)]
}

func (c *client) list(ctx context.Context, access Access, seed v1.Member) listing {
	conn, err := c.connect(ctx, access, seed)
	if err != nil {
		return listing{err: err}
	}
	defer conn.Close()
	ask := func(options ...clientv3.OpOption) (found listing) {
		ctx, cancel := context.WithTimeout(ctx, wayTimeout)
		defer cancel()
		members, err := conn.MemberList(ctx, options...)
		if err != nil {
			return listing{err: fmt.Errorf("cannot list etcd's members at %s: %s", seed.Address, describe(err))}
		}
		if found.members = members.Members; len(options) == 0 {
			if alarms, err := conn.AlarmList(ctx); err == nil {
				found.alarms, found.confirmed = alarms.Alarms, true
			}
		}
		return found
	}
	if found := ask(); found.err == nil {
		return found
	}
	return ask(clientv3.WithSerializable())
}

// examine asks a member how it is.
func (c *client) examine(ctx context.Context, access Access, listed *etcdserverpb.Member) v1.Member {
	member := v1.Member{ID: formatID(listed.ID), Name: sanitize.Shorten(sanitize.Line(listed.Name), 253), Learner: listed.IsLearner}
	for _, peer := range listed.PeerURLs {
		if address, err := url.Parse(peer); err == nil && member.Address == "" {
			member.Address = sanitize.Shorten(sanitize.Line(address.Hostname()), 253)
		}
	}
	if member.Name == "" {
		member.Problem = "it has not started"
		return member
	}
	conn, err := c.connect(ctx, access, member)
	if err != nil {
		member.Problem = sanitize.Message(err.Error())
		return member
	}
	defer conn.Close()
	member.EtcdVersion, member.CertificatesExpire = sanitize.Shorten(sanitize.Line(conn.status.Version), 32), model.Time(*conn.expires.Load())
	if member.Healthy, member.Leader = conn.status.Leader != 0, conn.status.Leader == listed.ID; !member.Healthy {
		member.Problem = "it has no leader"
	}
	return member
}
