package metrics

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// sluggish is a server that takes a second for each part of a call.
type sluggish struct{}

func (s sluggish) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(time.Second)
	return &http.Response{Body: s}, nil
}

func (sluggish) Read([]byte) (int, error) {
	time.Sleep(time.Second)
	return 0, io.EOF
}

func (sluggish) Close() error {
	time.Sleep(time.Second)
	return nil
}

func TestAllOfACallIsLeftOutOfAReconcile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waited atomic.Int64
		request := (&http.Request{}).WithContext(context.WithValue(t.Context(), waitedKey{}, &waited))
		response, err := TimeCalls(sluggish{}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		_, err = io.ReadAll(response.Body)
		if closeErr := response.Body.Close(); err != nil || closeErr != nil || time.Duration(waited.Load()) != 3*time.Second {
			t.Errorf("left out %s, want 3s (%v, %v)", time.Duration(waited.Load()), err, closeErr)
		}
	})
}
