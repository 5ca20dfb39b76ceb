package libvirtsim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"

	"drover.dev/drover/internal/cloud/simcore"
)

// Error is an error of libvirt's, with a code from its virterror.h.
type Error struct {
	Code    uint32
	Message string
}

func (e Error) Error() string { return e.Message }

// The codes that the simulator uses.
const (
	codeInternal         = 1
	codeInvalidArgument  = 8
	codeOperationFailed  = 9
	codeXML              = 27
	codeSystem           = 38
	codeRPC              = 39
	codeNoDomain         = 42
	codeNoNetwork        = 43
	codeNoPool           = 49
	codeNoVolume         = 50
	codeOperationInvalid = 55
	codeTimeout          = 68
	codeVolumeExists     = 90
)

func failure(code uint32, format string, arguments ...any) error {
	return Error{Code: code, Message: fmt.Sprintf(format, arguments...)}
}

// reader takes XDR apart. Past the end it reads zeros.
type reader struct{ data []byte }

func (r *reader) take(n int) []byte {
	taken := make([]byte, n)
	r.data = r.data[copy(taken, r.data):]
	return taken
}

func (r *reader) word() uint32      { return binary.BigEndian.Uint32(r.take(4)) }
func (r *reader) hyper() uint64     { return binary.BigEndian.Uint64(r.take(8)) }
func (r *reader) uuid() uuid.UUID   { return uuid.UUID(r.take(16)) }
func (r *reader) sshString() string { return string(r.take(min(int(r.word()), len(r.data)))) }

func (r *reader) text() string {
	text := r.sshString()
	r.take(-len(text) & 3)
	return text
}

func (r *reader) optional() string {
	if r.word() == 0 {
		return ""
	}
	return r.text()
}

// writer puts XDR together.
type writer []byte

func (w writer) word(words ...uint32) writer {
	for _, word := range words {
		w = binary.BigEndian.AppendUint32(w, word)
	}
	return w
}

func (w writer) count(n int) writer       { return w.word(uint32(n)) } //nolint:gosec // No message is that long.
func (w writer) hyper(n uint64) writer    { return binary.BigEndian.AppendUint64(w, n) }
func (w writer) uuid(id uuid.UUID) writer { return append(w, id[:]...) }

func (w writer) text(text string) writer {
	return append(append(w.count(len(text)), text...), make([]byte, -len(text)&3)...)
}

// The types and statuses of a message.
const (
	typeReply, typeStream                 = 1, 3
	statusOK, statusError, statusContinue = 0, 1, 2
)

type header struct{ Length, Program, Version, Procedure, Type, Serial, Status uint32 }

// call is one request, and what its handler leaves for the session to do after the reply.
type call struct {
	reader
	// upload takes the stream that follows, and download is the stream to send.
	upload   func(h *Host, data []byte) error
	download []byte
}

// session is one connection to a host's daemon.
type session struct {
	sim           *Sim
	account, host string
	stream        io.ReadWriter
}

func (s *session) receive() (header, []byte, error) {
	var h header
	if err := binary.Read(s.stream, binary.BigEndian, &h); err != nil {
		return h, nil, err
	}
	body := make([]byte, int(h.Length)-binary.Size(h))
	_, err := io.ReadFull(s.stream, body)
	return h, body, err
}

func (s *session) send(to header, kind, status uint32, body []byte) error {
	_, err := s.stream.Write(append(writer{}.count(binary.Size(to)+len(body)).word(to.Program, to.Version, to.Procedure, kind, to.Serial, status), body...))
	return err
}

// answer sends a result or a remote_error, and returns an error if the connection is to end.
func (s *session) answer(to header, kind uint32, body []byte, err error) error {
	if err == nil {
		return s.send(to, kind, statusOK, body)
	} else if said, isReply := errors.AsType[Error](err); isReply {
		const fromQEMU, levelError = 10, 2
		return s.send(to, kind, statusError, writer{}.word(said.Code, fromQEMU, 1).text(said.Message).word(levelError, 0, 0, 0, 0, 0, 0, 0))
	}
	return err
}

func (s *session) serve() {
	for {
		h, body, err := s.receive()
		if err != nil || s.handle(h, body) != nil {
			return
		}
	}
}

// step runs an effect between the two looks of the interceptor.
func (s *session) step(name string, effect func(*Host) error) (err error) {
	s.sim.mu.Lock()
	intercept := s.sim.intercept
	s.sim.mu.Unlock()
	if intercept == nil {
		intercept = func(Request) error { return nil }
	}
	if err := intercept(Request{Host: s.host, Procedure: name}); err != nil {
		return err
	}
	s.sim.on(s.account, s.host, func(h *Host) { err = effect(h) })
	if after := intercept(Request{Host: s.host, Procedure: name, Done: true}); after != nil {
		return after
	}
	return err
}

func (s *session) handle(h header, body []byte) error {
	p, known := procedures[h.Procedure]
	if !known {
		return s.answer(h, typeReply, nil, failure(codeRPC, "unknown procedure: %d", h.Procedure))
	}
	var reply writer
	var err error
	c := &call{reader: reader{data: body}}
	effect := func() {
		err = s.step(p.name, func(host *Host) (err error) {
			reply, err = p.run(host, c)
			return err
		})
	}
	if h.Procedure == procedureStart {
		// Only a domain's first start makes a server.
		s.sim.on(s.account, s.host, func(host *Host) {
			named := reader{data: body}
			if _, id := named.text(), named.uuid(); host.Domains[id] != nil && host.Domains[id].serverID != "" {
				p.op = simcore.OpPower
			}
		})
	}
	fault := simcore.NoFault
	if p.op == "" {
		effect()
	} else {
		fault = s.sim.core.Perform(simcore.Call{Op: p.op, Account: s.account, Body: body}, effect)
	}
	switch fault {
	case simcore.LoseRequest, simcore.LoseReply:
		return ErrCut
	case simcore.FailBefore, simcore.FailAfter:
		// This is virtproxyd's word for a daemon that has hung up on it.
		err = failure(codeSystem, "End of file while reading data: Input/output error")
	case simcore.Throttle:
		err = errLocked
	case simcore.NotFound:
		err = failure(codeNoDomain, "Domain not found")
	case simcore.Garble:
		_, _ = io.WriteString(s.stream, "<html>Down for maintenance</html>")
		return ErrCut
	case simcore.Empty:
		// A message without even a header.
		_, _ = s.stream.Write(writer{}.word(4, 0, 0, 0, 0, 0, 0))
		return ErrCut
	default:
	}
	if ended := s.answer(h, typeReply, reply, err); ended != nil || err != nil {
		return ended
	}
	return s.transfer(h, c)
}

func (s *session) transfer(h header, c *call) error {
	if c.download != nil {
		return errors.Join(s.send(h, typeStream, statusContinue, c.download), s.send(h, typeStream, statusContinue, nil))
	}
	for data := []byte{}; c.upload != nil; {
		part, body, err := s.receive()
		if err != nil {
			return err
		}
		if data = append(data, body...); part.Status != statusContinue {
			return s.answer(h, typeStream, nil, s.step("StreamFinish", func(host *Host) error { return c.upload(host, data) }))
		}
	}
	return nil
}
