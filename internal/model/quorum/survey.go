// Package quorum holds the rules that keep a control plane's quorum: who may join, who may leave, and what may be
// done to a member's server. docs/architecture.md gives the reason for each.
package quorum

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Survey is what etcd said of itself at one time. The zero value is that of a cluster which has not been asked.
type Survey struct {
	// Began is when the first question was sent.
	Began time.Time
	// Problem is set unless a quorum has confirmed the list. Members may then be those that a lone member remembers.
	Problem model.Cause
	// Members have no Machine set.
	Members []v1.Member
	Alarms  []string
	// DownSince is, by id, since when a member has not been a healthy voter in any survey.
	DownSince map[string]time.Time
	// Watched is when this Drover began to watch over control planes. It is set even before the first question.
	Watched time.Time
}

// majority is how many of that many voters make a quorum.
func majority(voters int) int { return voters/2 + 1 }

// Leaderless says why no quorum confirms a list. A member that answers has reported its version.
func Leaderless(members []v1.Member) model.Cause {
	voters, answering := 0, 0
	for _, member := range members {
		if !member.Learner {
			if voters++; member.EtcdVersion != "" {
				answering++
			}
		}
	}
	if answering >= majority(voters) {
		return model.Cause{Reason: v1.ReasonMembersUnknown, Message: "etcd's members answer, but have no leader; if that lasts, check that they reach each other on port 2380"}
	}
	return model.Cause{Reason: v1.ReasonQuorumLost, Message: fmt.Sprintf(
		"only %d of etcd's %d voters answer, and it needs %d; start their servers again, or if they are lost, run drover etcd restore", answering, voters, majority(voters))}
}

// After returns the survey with DownSince carried on from the one before.
func (s Survey) After(last Survey) Survey {
	s.DownSince = map[string]time.Time{}
	for i := range s.Members {
		if member := &s.Members[i]; !carries(member) && s.Problem.None() {
			s.DownSince[member.ID] = cmp.Or(last.DownSince[member.ID], s.Began)
		}
	}
	return s
}

// Pending reports whether the cluster has not been asked yet, as after a restart.
func (s Survey) Pending() bool { return s.Began.IsZero() }

func (s Survey) unknown(now time.Time) model.Cause {
	if s.Problem.None() && now.Sub(s.Began) > surveyLife {
		return model.Cause{Reason: v1.ReasonMembersUnknown, Message: "etcd's member list has yet to be read"}
	}
	return s.Problem
}

// Stored returns the survey that a cluster's status shows, for a command. The cluster may be nil.
func Stored(cluster *v1.WorkloadCluster, now time.Time) Survey {
	status := model.Either(cluster, &v1.WorkloadCluster{}).Status
	survey := Survey{Began: now, Members: status.ControlPlane.Members}
	if shown := model.Condition(status.Conditions, v1.ConditionControlPlaneReady); shown.Reason == v1.ReasonMembersUnknown || shown.Reason == v1.ReasonQuorumLost {
		survey.Problem = shown.Cause
	}
	return survey
}

// Says reports whether two surveys found the same.
func (s Survey) Says(other Survey) bool {
	return s.Problem == other.Problem && slices.EqualFunc(s.Members, other.Members, func(a, b v1.Member) bool {
		return a.ID == b.ID && a.Learner == b.Learner && a.Healthy == b.Healthy && a.Problem == b.Problem
	})
}
