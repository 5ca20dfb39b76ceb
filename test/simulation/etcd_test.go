package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/etcd"
)

// etcd's refusals, in its own words.
var (
	errLearners  = errors.New("etcdserver: too many learner members in cluster")
	errUnhealthy = errors.New("etcdserver: unhealthy cluster")
	errTooFew    = errors.New("etcdserver: re-configuration failed due to not enough started members")
	errNoLeader  = errors.New("etcdserver: no leader")
	errNotLeader = errors.New("etcdserver: not leader")
	errBadHeir   = errors.New("etcdserver: bad leader transferee")
	errNoAnswer  = errors.New("cannot reach etcd: no answer")
)

const (
	// dialLimit is how long a member that is down keeps a caller waiting.
	dialLimit = 6 * time.Second
	// rebootTakes is how long a member's server is down for a reboot.
	rebootTakes     = 20 * time.Second
	certificateLife = 365 * 24 * time.Hour
)

// member is one entry in etcd's list. It has no name until it starts.
type member struct {
	id, name, address, serverID string
	added                       time.Time
	// voted is since when it votes, and zero for a learner.
	voted time.Time
	// up is true while its process runs. failed is when that last stopped, unless Drover stopped it.
	up     bool
	failed time.Time
}

func (m *member) votes() bool { return !m.voted.IsZero() }

// raft is the truth about a made cluster's etcd.
type raft struct {
	members []*member
	leader  *member
	elected time.Time
	lastID  int
}

func majority(voters int) int { return voters/2 + 1 }

func (r *raft) count(counts func(*member) bool) (n int) {
	for _, m := range r.members {
		if m.votes() && counts(m) {
			n++
		}
	}
	return n
}

func (r *raft) voters() int { return r.count(func(*member) bool { return true }) }
func (r *raft) live() int   { return r.count(func(m *member) bool { return m.up }) }

func (r *raft) find(matches func(*member) bool) *member {
	if i := slices.IndexFunc(r.members, matches); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *raft) byID(id string) *member { return r.find(func(m *member) bool { return m.id == id }) }

func (r *raft) on(server simcore.Server) *member {
	return r.find(func(m *member) bool { return m.serverID == server.ID })
}

// elect leaves no leader without a quorum, and always one with it.
func (r *raft) elect() {
	switch {
	case r.live() < majority(r.voters()):
		r.leader = nil
	case r.leader == nil || !r.leader.up || !slices.Contains(r.members, r.leader):
		r.leader, r.elected = r.find(func(m *member) bool { return m.votes() && m.up }), time.Now()
	}
}

func (r *raft) add(server simcore.Server) *member {
	r.lastID++
	added := &member{id: fmt.Sprintf("%x", 0xe7cd00+r.lastID), address: server.Address, serverID: server.ID, added: time.Now()}
	r.members = append(r.members, added)
	return added
}

func (r *raft) addLearner(server simcore.Server) (*member, error) {
	switch {
	case r.leader == nil:
		return nil, errNoLeader
	case r.voters() < len(r.members):
		return nil, errLearners
	case r.live() < r.voters():
		return nil, errUnhealthy
	}
	return r.add(server), nil
}

func (r *raft) remove(leaving *member) error {
	switch voters := r.voters(); {
	case r.leader == nil:
		return errNoLeader
	case leaving.votes() && voters == 1:
		return errTooFew
	case leaving.votes() && leaving.up && r.live()-1 < majority(voters-1):
		return errUnhealthy
	}
	r.members = slices.DeleteFunc(r.members, func(m *member) bool { return m == leaving })
	leaving.up = false
	r.elect()
	return nil
}

// playEtcd brings the members in line with their servers. The API is up while there is a leader.
func (w *world) playEtcd() {
	p := w.plane
	if p == nil || len(p.members) == 0 {
		return
	}
	now := time.Now()
	for _, server := range w.cloud.Created() {
		if m, h := p.on(server), w.hosts[server.ID]; m != nil {
			up := m.name != "" && h.awake(server) && !h.etcdCrashed
			if m.up && !up {
				m.failed = now
			}
			m.up = up
		}
	}
	if p.elect(); p.answers != (p.leader != nil) {
		p.answers = p.leader != nil
		w.note("etcd", "has %d of %d voters up; the API answers: %t", p.live(), p.voters(), p.answers)
		w.feedWatches()
	}
	if !p.answers {
		p.outage = now
	}
}

// awake reports whether a server's programs run.
func (h *host) awake(server simcore.Server) bool {
	return server.Running(time.Now()) && !time.Now().Before(h.rebootsUntil) && (!h.hung || h.ailment != "Unknown")
}

// etcdClient is a process's way to the members.
type etcdClient struct{ p *process }

// askEtcd carries one call, which the weather may fail before or after its effect.
func askEtcd[T any](ctx context.Context, p *process, label string, effect func() (T, error)) (T, error) {
	w := p.world
	w.catchUp()
	if record := passOf(ctx); record != nil {
		w.violate("P5", "%s called etcd", record.label)
	}
	type answer struct {
		value T
		err   error
	}
	travel := delays{there: w.upTo(30*time.Millisecond, p.name+label)}
	if w.is(flakyEtcd) {
		travel = delays{there: w.upTo(2*time.Second, p.name+label), back: w.upTo(2*time.Second, label)}
	} else if w.is(partition) || w.plane.live() < w.plane.voters() {
		travel.back = dialLimit
	}
	got, err := exchange(ctx, p, label, travel, func() (got answer) {
		luck := w.fraction(label)
		if w.playEtcd(); p.fenced || w.is(partition) || (w.is(flakyEtcd) && luck < 0.1) {
			return answer{err: errNoAnswer}
		}
		if got.value, got.err = effect(); w.is(flakyEtcd) && luck < 0.4 {
			return answer{err: errNoAnswer}
		}
		return got
	})
	return got.value, errors.Join(err, got.err)
}

func (c etcdClient) Survey(ctx context.Context, access etcd.Access) quorum.Survey {
	began := time.Now()
	// A removal's own survey may begin in the same instant as the one that is due.
	label := "survey etcd"
	if deadline, bounded := ctx.Deadline(); bounded {
		label += " for " + deadline.Sub(began).Round(time.Second).String()
	}
	survey, err := askEtcd(ctx, c.p, label, func() (quorum.Survey, error) { return c.p.world.plane.survey(access.Seeds) })
	if survey.Began = began; err != nil {
		survey.Problem = model.Cause{Reason: v1.ReasonMembersUnknown, Message: errNoAnswer.Error()}
	}
	return survey
}

func (r *raft) survey(seeds []v1.Member) (survey quorum.Survey, _ error) {
	reached := func(m *member) bool {
		return m.up && slices.ContainsFunc(seeds, func(seed v1.Member) bool { return seed.Address == m.address })
	}
	if r.find(reached) == nil {
		return survey, errNoAnswer
	}
	for _, m := range r.members {
		shown := v1.Member{ID: m.id, Name: m.name, Address: m.address, Learner: !m.votes(), Leader: m == r.leader, Healthy: m.up && r.leader != nil}
		switch {
		case m.name == "":
			shown.Problem = "it has not started"
		case !m.up:
			shown.Problem = errNoAnswer.Error()
		case r.leader == nil:
			shown.Problem = "it has no leader"
		}
		if m.up {
			shown.EtcdVersion, shown.CertificatesExpire = "3.6.5", model.Time(m.added.Add(certificateLife))
		}
		survey.Members = append(survey.Members, shown)
	}
	// A learner serves no list that a quorum stands behind.
	if r.leader == nil || r.count(reached) == 0 {
		survey.Problem = quorum.Leaderless(survey.Members)
	}
	return survey, nil
}

func (c etcdClient) MoveLeader(ctx context.Context, _ etcd.Access, leader, to v1.Member) error {
	w, r := c.p.world, &c.p.world.plane.raft
	_, err := askEtcd(ctx, c.p, "move etcd's leader", func() (done struct{}, _ error) {
		switch from, heir := r.byID(leader.ID), r.byID(to.ID); {
		case from == nil || from != r.leader:
			return done, errNotLeader
		case heir == nil || !heir.votes() || !heir.up:
			return done, errBadHeir
		default:
			r.leader, r.elected = heir, time.Now()
			w.note(c.p.name, "MOVES the leader to %s", heir.name)
			w.hadEffect(c.p)
			return done, nil
		}
	})
	return err
}

func (c etcdClient) Remove(ctx context.Context, _ etcd.Access, through v1.Member, permit destroy.Permit) error {
	id, permitted := permit.Member(time.Now())
	if !permitted {
		return errors.New("the member list is too old to remove a member on")
	}
	w, r := c.p.world, &c.p.world.plane.raft
	_, err := askEtcd(ctx, c.p, "remove member "+id, func() (done struct{}, _ error) {
		asked, leaving := r.byID(through.ID), r.byID(id)
		switch {
		case asked == nil || !asked.up:
			return done, errNoAnswer
		case leaving == nil:
			return done, nil
		}
		w.note(c.p.name, "REMOVES member %s (%s)", leaving.name, leaving.address)
		w.judgeRemoval(c.p, leaving)
		w.hosts[leaving.serverID].harmed = true
		defer w.hadEffect(c.p)
		return done, r.remove(leaving)
	})
	return err
}

func (etcdClient) Snapshot(context.Context, etcd.Access, v1.Member) (io.ReadCloser, error) {
	return nil, errors.New("the simulated etcd holds no data")
}
