package integration

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/test/lab"
)

// The benchmarks' instruments. Counts come from outside Drover wherever that is possible.

// processorTime is how much a process has used.
func (w *world) processorTime(process *lab.Process) time.Duration {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID()))
	w.must(err)
	fields := strings.Fields(string(stat))
	return time.Duration(w.number(fields[13])+w.number(fields[14])) * tick
}

// mebibytes reads VmRSS, which is a process's resident memory, or VmHWM, which is the peak of that.
func (w *world) mebibytes(process *lab.Process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	w.must(err)
	return w.number(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1])) / 1024
}

func (w *world) number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	w.must(err)
	return value
}

// sum adds up the series of an exposition that match the pattern.
func (w *world) sum(exposition, series string) float64 {
	total := 0.0
	for _, match := range regexp.MustCompile(`(?m)^`+series+`.* (\S+)$`).FindAllStringSubmatch(exposition, -1) {
		total += w.number(match[1])
	}
	return total
}

// apiWrites is the API server's count of the writes that Drover may have sent, refused ones included. It
// leaves out the lease, and the history's ConfigMap, which it cannot tell from the signing of cluster-info for each
// token. The lab's kubelets create Nodes and write their status, which Drover never does.
func (w *world) apiWrites() float64 {
	return w.requests(`(?:group="drover.dev"|resource="events"|resource="secrets").*verb="(?:POST|PUT|PATCH|DELETE)"`,
		`resource="nodes".*subresource="",verb="(?:PUT|PATCH|DELETE)"`)
}

func (w *world) eventWrites() float64 {
	return w.requests(`resource="events".*verb="(?:POST|PUT|PATCH|DELETE)"`)
}

// requests counts those whose labels match one of the patterns, at one moment.
func (w *world) requests(patterns ...string) float64 {
	exposition, err := plane.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(w.ctx)
	w.must(err)
	return w.sum(string(exposition), `apiserver_request_total\{.*(?:`+strings.Join(patterns, "|")+`)`)
}

// percentile99 is the upper bound of the histogram's bucket that holds it.
func (w *world) percentile99(exposition, histogram string) float64 {
	total, bound := w.sum(exposition, histogram+"_count"), math.Inf(1)
	for _, match := range regexp.MustCompile(histogram+`_bucket\{controller="machine",le="([0-9.]+)"`).FindAllStringSubmatch(exposition, -1) {
		if w.sum(exposition, histogram+`_bucket\{.*le="`+regexp.QuoteMeta(match[1])+`"`) >= 0.99*total {
			bound = min(bound, w.number(match[1]))
		}
	}
	return bound
}

// profile writes processor profiles of the next half minute to a folder, for Drover and the API server.
func (w *world) profile(droverAddress, folder string) error {
	const path = "/debug/pprof/profile"
	var own string
	var group sync.WaitGroup
	group.Go(func() { own = w.fetch("http://" + droverAddress + path) })
	server, err := plane.Client.Discovery().RESTClient().Get().AbsPath(path).DoRaw(w.ctx)
	group.Wait()
	return errors.Join(err, os.WriteFile(filepath.Join(folder, "apiserver.pprof"), server, 0o600), os.WriteFile(filepath.Join(folder, "drover.pprof"), []byte(own), 0o600))
}
