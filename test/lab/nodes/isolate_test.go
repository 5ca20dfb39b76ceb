//go:build e2e

package nodes_test

import (
	"bufio"
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/lab/nodes"
)

// runVariable makes this program a run of the lab, and marks the processes of its server.
const runVariable = "DROVER_LAB_TEST_RUN"

func TestMain(m *testing.M) {
	mark := os.Getenv(runVariable)
	if mark == "" {
		os.Exit(m.Run())
	}
	os.Exit(nodes.Isolate(func(lab *nodes.Lab) int {
		server, err := lab.Create(nodes.Spec{
			Hostname: "server", InstanceID: "i-1", Addresses: []netip.Addr{lab.NewRange().Next()}, Console: os.Stdout,
			UserData: []byte("#!/bin/bash\nsetsid -f bash -c 'exec -a " + mark + " sleep infinity'\n"),
		})
		if err == nil {
			err = server.Start(context.Background())
		}
		if err != nil {
			fmt.Println(err)
			return 1
		}
		time.Sleep(time.Hour)
		return 0
	}))
}

func marked(mark string) (count int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is well formed.
	for _, path := range commands {
		if command, _ := os.ReadFile(path); strings.HasPrefix(string(command), mark+"\x00") {
			count++
		}
	}
	return count
}

func TestNothingOutlivesAKilledRun(t *testing.T) {
	mark := fmt.Sprint("left-behind-", os.Getpid())
	await := func(want int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); marked(mark) != want; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the server's daemons: got %d, want %d", marked(mark), want)
			}
		}
	}
	run := exec.CommandContext(t.Context(), os.Args[0])
	run.Env, run.Stderr = append(os.Environ(), runVariable+"="+mark), os.Stderr
	output, err := run.StdoutPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(output); lines.Text() != "Boot finished"; {
		if t.Log(lines.Text()); !lines.Scan() {
			t.Fatal("the run ended:", run.Wait())
		}
	}
	await(1)
	if err := run.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = run.Wait() // It was killed.
	await(0)
	if mounts, err := os.ReadFile("/proc/self/mounts"); err != nil || strings.Contains(string(mounts), "/run/lab") {
		t.Errorf("the lab's mounts are in the host's: %v", err)
	}
}
