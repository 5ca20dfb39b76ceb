package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const editedFile = "edited.yaml"

// tour makes a bad edit, and shows how an operator previews it, finds the cause and goes back.
func (d *demo) tour(ctx context.Context, manifest string) error {
	d.cloud.Set(func(dials *simcore.Dials) { dials.Intercept, dials.Observe = nil, nil })
	d.say("Writing " + editedFile + ", with an image that the cloud does not have")
	edited := []byte(strings.Replace(manifest, `"2284"`, `"`+simcore.MissingImage+`"`, 1))
	if err := os.WriteFile(filepath.Join(d.plane.Dir, editedFile), edited, 0o600); err != nil {
		return err
	}
	if err := d.show(ctx, "plan -f "+editedFile); err != nil {
		return err
	}
	fmt.Printf("\n$ kubectl apply -f %s\n", editedFile)
	applied, err := d.plane.Kubectl(ctx, edited, "apply", "-f", "-")
	if err != nil {
		return err
	}
	fmt.Print(applied)
	if err := d.awaitRefusal(ctx); err != nil {
		return err
	}
	return d.show(ctx, "status", "why cluster/home", "rollout undo pool", "rollout status pool --timeout 4m")
}

func (d *demo) awaitRefusal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for kube.Wait(ctx, clock.RealClock{}, 250*time.Millisecond, nil) {
		var cluster v1.WorkloadCluster
		if err := d.reader.Get(ctx, model.Key{Namespace: namespace, Name: "home"}, &cluster); err != nil {
			return err
		}
		if cause := cluster.Status.Cause; strings.HasPrefix(cause, v1.ReasonInvalidConfiguration) && strings.Contains(cause, "next attempt") {
			return nil
		}
	}
	return fmt.Errorf("the cloud's refusal did not reach the cluster's status: %w", ctx.Err())
}

// show runs some of the operator's commands on the demo's own terminal.
func (d *demo) show(ctx context.Context, lines ...string) error {
	for _, line := range lines {
		fmt.Printf("\n$ drover %s\n", line)
		command := exec.CommandContext(ctx, d.binary, strings.Fields(line)...)
		command.Dir, command.Env = d.plane.Dir, append(os.Environ(), "KUBECONFIG="+d.plane.Kubeconfig)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("drover %s: %w", line, err)
		}
	}
	return nil
}
