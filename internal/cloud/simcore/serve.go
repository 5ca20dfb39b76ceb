package simcore

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Op is a kind of call.
type Op string

// The kinds of call.
const (
	OpIdentity Op = "identity"
	OpList     Op = "list"
	OpGet      Op = "get"
	OpCreate   Op = "create"
	// OpReplay is a create that repeats an earlier one's idempotency key.
	OpReplay Op = "replay"
	OpDelete Op = "delete"
	OpPower  Op = "power"
	OpOther  Op = "other"
)

// Call is one request.
type Call struct {
	Op Op
	// Number counts the calls of this kind, from 1.
	Number int
	// Account is the bearer token.
	Account string
	Body    []byte
}

// Fault is a way for one call to go wrong.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	// LoseRequest and LoseReply cut the connection before and after the effect.
	LoseRequest
	LoseReply
	// FailBefore and FailAfter answer 502 before and after the effect.
	FailBefore
	FailAfter
	// Throttle answers 429, and NotFound answers 404, without the effect.
	Throttle
	NotFound
	// Garble answers 200 with a web page, and Empty with an empty object, after the effect.
	Garble
	Empty
)

// Reply is an answer in the cloud's own format.
type Reply struct {
	Status int
	Body   []byte
}

// JSON returns a reply with a JSON body.
func JSON[T any](status int, body T) Reply {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // Only a simulator's own types get here.
	}
	return Reply{Status: status, Body: encoded}
}

// Front puts the dials in front of a simulator's handlers.
type Front struct {
	Cloud *Cloud
	// Error spells a failure with this status as the cloud would.
	Error func(status int) Reply
}

// Handle returns the HTTP handler for one kind of call.
func (f Front) Handle(op Op, answer func(*http.Request, Call) Reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call := Call{Op: op, Account: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), Body: body}
		dials, fault := f.Cloud.admit(&call)
		if fault == NoFault && dials.Intercept != nil {
			fault = dials.Intercept(call)
		}
		var reply Reply
		switch {
		case fault == LoseRequest || fault == FailBefore:
		case fault == Throttle:
			w.Header().Set("Retry-After", strconv.Itoa(cmp.Or(dials.RetryAfter, 1)))
			reply = f.Error(http.StatusTooManyRequests)
		case fault == NotFound:
			reply = f.Error(http.StatusNotFound)
		case call.Account != Token && call.Account != OtherToken:
			reply = f.Error(http.StatusUnauthorized)
		default:
			reply = answer(r, call)
		}
		if dials.Observe != nil {
			dials.Observe(call)
		}
		if dials.Latency > 0 {
			f.Cloud.Clock.Sleep(dials.Latency)
		}
		w.Header().Set("Content-Type", "application/json")
		switch fault {
		case LoseRequest, LoseReply:
			panic(http.ErrAbortHandler)
		case FailBefore, FailAfter:
			reply = f.Error(http.StatusBadGateway)
		case Garble:
			w.Header().Set("Content-Type", "text/html")
			reply = Reply{Status: http.StatusOK, Body: []byte("<html>Down for maintenance</html>")}
		case Empty:
			reply = Reply{Status: http.StatusOK, Body: []byte("{}")}
		default:
		}
		w.WriteHeader(reply.Status)
		_, _ = w.Write(reply.Body) // The client may have gone, as a killed controller does.
	}
}

// admit counts a call, and throttles it if it is over the rate limit.
func (c *Cloud) admit(call *Call) (Dials, Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[call.Op]++
	call.Number = c.calls[call.Op]
	if c.dials.RateLimit == 0 {
		return c.dials, NoFault
	}
	now := c.Clock.Now()
	c.recent = slices.DeleteFunc(c.recent, func(t time.Time) bool { return now.Sub(t) >= time.Second })
	if len(c.recent) >= c.dials.RateLimit {
		return c.dials, Throttle
	}
	c.recent = append(c.recent, now)
	return c.dials, NoFault
}

// Calls counts the requests of those kinds, or of all kinds, whatever became of them.
func (c *Cloud) Calls(ops ...Op) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := 0
	for op, count := range c.calls {
		if len(ops) == 0 || slices.Contains(ops, op) {
			total += count
		}
	}
	return total
}

// Every returns an Intercept that gives every nth call of a kind the fault.
func Every(n int, op Op, fault Fault) func(Call) Fault {
	return func(call Call) Fault {
		if call.Op == op && call.Number%n == 0 {
			return fault
		}
		return NoFault
	}
}
