package account

import (
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// rack is a driver on which every free host fits.
type rack struct{ cloud.Driver }

func (rack) Traits() cloud.Traits                            { return cloud.Traits{Rate: 1, Burst: 1} }
func (rack) Fits(map[string]string, cloud.InstanceSpec) bool { return true }

func TestAMachineThatWaitsLearnsWhenFreeHostsComeAndGo(t *testing.T) {
	for name, test := range map[string]struct{ before, after []cloud.FreeHost }{
		"a host is freed":                     {after: []cloud.FreeHost{{ID: "host"}}},
		"the last is claimed before its turn": {before: []cloud.FreeHost{{ID: "host"}}},
	} {
		var woken []model.Key
		clock := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		hooks := Hooks{Machine: func(model.Key) {}, Machines: func(keys []model.Key) { woken = keys }}
		a := NewRegistry(clock, logr.Discard(), nil, nil, hooks).Account(model.Key{Name: "rack"})
		a.session = newSession(a, v1.ProviderMetal3, rack{}, "")
		a.session.publish(&listing{began: clock.Now(), freeHosts: test.before})

		machine := model.Key{Name: "waiting"}
		offered := a.Follow(&v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: machine.Name}, Spec: v1.MachineSpec{ID: "id"}}, "", true).FreeHost(cloud.InstanceSpec{Owner: cloud.Owner{Machine: "id"}}, false)
		clock.Step(time.Second)
		a.session.publish(&listing{began: clock.Now(), freeHosts: test.after})
		if (offered != "") != (test.before != nil) || !slices.Equal(woken, []model.Key{machine}) {
			t.Errorf("%s: it was offered %q, and the next listing woke %v", name, offered, woken)
		}
	}
}
