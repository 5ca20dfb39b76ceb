package libvirt

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"drover.dev/drover/internal/cloud"
)

// hostSaying returns a driver whose one daemon answers procedures with the given status and body, and any other with nothing.
func hostSaying(t *testing.T, status uint32, bodies map[uint32][]byte) *driver {
	t.Helper()
	serve := func(conn net.Conn) {
		defer conn.Close()
		for {
			var h header
			if binary.Read(conn, binary.BigEndian, &h) != nil {
				return
			}
			_, _ = io.CopyN(io.Discard, conn, int64(h.Length)-minFrame)
			body, given := bodies[h.Procedure]
			switch {
			case given:
				h.Status = status
			case h.Procedure == 66:
				body = words(0)
			case h.Procedure == 212:
				body = words(5, 0)
			}
			h.Length, h.Type = uint32(minFrame+len(body)), 1
			message, _ := binary.Append(nil, binary.BigEndian, h)
			_, _ = conn.Write(append(message, body...))
		}
	}
	dial := func(context.Context) (net.Conn, error) {
		ours, theirs := net.Pipe()
		t.Cleanup(func() { _ = ours.Close() })
		go serve(theirs)
		return ours, nil
	}
	return &driver{now: time.Now, hosts: []*host{{name: "host", dial: dial, idleTimeout: time.Minute, dialing: semaphore.NewWeighted(1)}}}
}

func words(values ...uint32) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, values)
	return data
}

func TestLengthsThatAReplyCannotHoldAreRefused(t *testing.T) {
	const huge, list, describe = math.MaxInt32, 273, 14
	oneDomain := words(1, 0, 0, 0, 0, 0, 0, 1)
	for name, d := range map[string]*driver{
		"domains":        hostSaying(t, 0, map[uint32][]byte{list: words(huge)}),
		"a name":         hostSaying(t, 0, map[uint32][]byte{list: words(1, huge)}),
		"XML":            hostSaying(t, 0, map[uint32][]byte{list: oneDomain, describe: words(huge)}),
		"an error":       hostSaying(t, 1, map[uint32][]byte{list: words(1, 0, 1, huge)}),
		"ways to log in": hostSaying(t, 0, map[uint32][]byte{66: words(huge)}),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := d.List(t.Context(), "")
		if runtime.ReadMemStats(&after); !cloud.Is(err, cloud.Unavailable) || after.TotalAlloc-before.TotalAlloc > cloud.MaxReply {
			t.Errorf("%s: got %v after taking %d MiB", name, err, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}

func TestOneCallReadsOnlySoMuch(t *testing.T) {
	t.Parallel()
	const size = 4 << 20
	described := append(words(size), "<domain/>"+strings.Repeat(" ", size-9)...)
	listing := func(domains int) *driver {
		return hostSaying(t, 0, map[uint32][]byte{273: append(words(uint32(domains)), make([]byte, 24*domains+4)...), 14: described})
	}
	d := listing(5)
	for range 2 {
		if _, err := d.List(t.Context(), ""); err != nil {
			t.Errorf("a listing within the limit: %v", err)
		}
	}
	if _, err := listing(150).List(t.Context(), ""); !cloud.Is(err, cloud.Unavailable) || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("a listing of 600 MiB gave %v", err)
	}
}

func TestADownloadEndsOnce(t *testing.T) {
	ours, theirs := net.Pipe()
	frame := func(kind uint32, body string) []byte {
		message, _ := binary.Append(nil, binary.BigEndian, header{Length: uint32(minFrame + len(body)), Procedure: download, Type: kind, Serial: 7})
		return append(message, body...)
	}
	want := slices.Concat(frame(1, ""), frame(typeStream, "text"), frame(typeStream, ""))
	go func() {
		defer theirs.Close()
		_, _ = io.CopyN(io.Discard, theirs, minFrame)
		_, _ = theirs.Write(slices.Concat(want, frame(typeStream, "")))
	}()
	stream := &frames{Conn: ours, opened: make(chan struct{})}
	close(stream.opened)
	if _, err := stream.Write(frame(0, "")); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(stream); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
