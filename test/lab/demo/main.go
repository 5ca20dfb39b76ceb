// Command demo brings a pool up on a simulated Vultr that loses replies, kills the controller halfway, shows the
// operator's commands on a bad edit, and counts the servers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
)

const (
	manifestPath = "examples/demo.yaml"
	namespace    = "drover-system"
	killAtCreate = 5
	listLag      = 4 * time.Second
	patience     = 4 * time.Minute
)

func main() {
	exit := flag.Bool("exit", false, "stop after the count, and fail unless it agrees")
	binary := flag.String("drover", "bin/drover", "path of the drover binary")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := (&demo{binary: *binary, began: time.Now()}).run(ctx, *exit)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && (*exit || !interrupted) {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	binary string
	began  time.Time
	plane  *lab.ControlPlane
	cloud  *simcore.Cloud
	reader client.Client
	drover *lab.Process
}

func (d *demo) say(text string) { fmt.Printf("[%5.1fs] %s\n", time.Since(d.began).Seconds(), text) }

func (d *demo) run(ctx context.Context, exit bool) (err error) {
	if d.binary, err = filepath.Abs(d.binary); err != nil {
		return err
	}
	example, err := os.ReadFile(manifestPath)
	if err != nil {
		return err
	}
	d.say("Starting etcd, kube-apiserver and kube-controller-manager on loopback")
	if d.plane, err = lab.Start(ctx, lab.Options{}); err != nil {
		return err
	}
	defer d.plane.Stop()
	if d.reader, err = client.New(d.plane.Admin, client.Options{Scheme: kube.Scheme()}); err != nil {
		return err
	}
	d.say(fmt.Sprintf("Starting a simulated Vultr that loses every third reply to a create, and lists servers %s late", listLag))
	d.cloud = simcore.New(clock.RealClock{}, random.New())
	api := httptest.NewServer(vultrsim.New(d.cloud))
	defer api.Close()
	go (&lab.Kubelets{Cloud: d.cloud, Plane: d.plane}).Run(ctx)

	if err := d.startDrover(ctx); err != nil {
		return err
	}
	defer func() { d.drover.Kill() }()
	manifest := strings.Replace(string(example), "http://127.0.0.1:8899", api.URL, 1)
	if err := d.bringUp(ctx, manifest); err != nil {
		return err
	}
	if err := d.tour(ctx, manifest); err != nil {
		return err
	}
	agree, err := d.count(ctx)
	switch {
	case err != nil:
		return err
	case !agree:
		return errors.New("the counts of Machines and servers differ")
	case exit:
		return nil
	}
	fmt.Printf(`
The lab is still up. In another terminal:

  export KUBECONFIG=%s
  alias kubectl=%s drover=%s
  kubectl scale dmd/pool --replicas 4
  drover status --watch

Drover's log is %s. Press Ctrl-C to stop everything.
`, d.plane.Kubeconfig, d.plane.Programs["kubectl"], d.binary, d.drover.Log)
	<-ctx.Done()
	return nil
}

func (d *demo) startDrover(ctx context.Context) error {
	config, err := d.plane.AsDrover(ctx)
	if err != nil {
		return err
	}
	process, err := lab.StartDrover(d.binary, d.plane.Dir, config)
	if err == nil {
		d.drover = process
		d.say(fmt.Sprintf("Started drover run (process %d)", process.PID()))
	}
	return err
}

func (d *demo) bringUp(ctx context.Context, manifest string) error {
	first, killed := d.drover, make(chan struct{})
	d.cloud.Set(func(dials *simcore.Dials) {
		dials.BootTime, dials.ListLag, dials.GetLag, dials.Latency = 2*time.Second, listLag, listLag, 50*time.Millisecond
		dials.Intercept = simcore.Every(3, simcore.OpCreate, simcore.LoseReply)
		dials.Observe = func(call simcore.Call) {
			switch {
			case call.Op != simcore.OpCreate:
			case call.Number == killAtCreate:
				first.Kill()
				d.say(fmt.Sprintf("Create %d made its server, and drover got SIGKILL before the reply", call.Number))
				close(killed)
			case call.Number%3 == 0:
				d.say(fmt.Sprintf("Create %d made its server, and the reply was lost", call.Number))
			}
		}
	})
	d.say("Applying " + manifestPath)
	if _, err := d.plane.Kubectl(ctx, []byte(manifest), "apply", "-f", "-"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for last := ""; kube.Wait(ctx, clock.RealClock{}, 250*time.Millisecond, nil); {
		select {
		case <-killed:
			killed = nil
			if err := d.startDrover(ctx); err != nil {
				return err
			}
		default:
		}
		var pool v1.MachineDeployment
		if err := d.reader.Get(ctx, model.Key{Namespace: namespace, Name: "pool"}, &pool); err != nil {
			return err
		}
		if now := progress(&pool.Status, len(d.cloud.Live())); now != last {
			last = now
			d.say(now)
		}
		if model.Condition(pool.Status.Conditions, v1.ConditionReady).IsTrue() {
			return nil
		}
	}
	return fmt.Errorf("the pool did not become Ready: %w; Drover's log ends with:\n%s", ctx.Err(), d.drover.Tail())
}

// progress also explains the wait that follows some kills, which would look like a hang.
func progress(pool *v1.PoolStatus, servers int) string {
	line := fmt.Sprintf("%d of %d Machines Ready, %d servers", pool.ReadyReplicas, pool.Replicas, servers)
	switch reason := model.Condition(pool.Conditions, v1.ConditionReady).Reason; {
	case servers == 0 || int(pool.ReadyReplicas) < servers:
		// A server is on its way, and may be the one in doubt.
	case reason == v1.ReasonCreateUnsettled:
		return line + ". The kill fell between recording a create and sending it. Drover cannot know that, so it sends no second one"
	case reason == v1.ReasonCreateUnconfirmed:
		return line + ". No server showed within createSettleTimeout, so that Machine has failed, and is replaced in 30 s"
	}
	return line
}

func (d *demo) count(ctx context.Context) (agree bool, err error) {
	table, err := d.plane.Kubectl(ctx, nil, "get", "dmd,dma")
	if err != nil {
		return false, err
	}
	var machines v1.MachineList
	if err := d.reader.List(ctx, &machines); err != nil {
		return false, err
	}
	created, live := len(d.cloud.Created()), len(d.cloud.Live())
	fmt.Printf("\n$ kubectl get dmd,dma\n%s\nMachines: %d\nServers:  %d (ever created, by the cloud's ledger: %d)\n", table, len(machines.Items), live, created)
	return len(machines.Items) == live && live == created, nil
}
