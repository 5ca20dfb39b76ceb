package simcore

import (
	"cmp"

	v1 "drover.dev/drover/api/v1"
)

// UnknownWords is a reason for a refusal that no driver knows.
const UnknownWords = "The moon is in the wrong phase for this order."

// RefusedError is how Create hands a simulator the reply that the dial Refuse gave.
type RefusedError struct{ Reply Reply }

func (e *RefusedError) Error() string { return string(e.Reply.Body) }

// RefuseIn returns a Refuse that gives the reply in the placements that match. An empty field matches all.
func RefuseIn(where v1.Placement, reply Reply) func(v1.Placement) Reply {
	return func(at v1.Placement) Reply {
		if at != (v1.Placement{Type: cmp.Or(where.Type, at.Type), Zone: cmp.Or(where.Zone, at.Zone), CapacityType: cmp.Or(where.CapacityType, at.CapacityType)}) {
			return Reply{}
		}
		return reply
	}
}

func (d *Dials) replyTo(server *Server) Reply {
	switch {
	case d.Refuse == nil:
		return Reply{}
	case server.Spot:
		return d.Refuse(v1.Placement{Type: server.Type, Zone: server.Zone, CapacityType: v1.Spot})
	default:
		return d.Refuse(v1.Placement{Type: server.Type, Zone: server.Zone, CapacityType: v1.OnDemand})
	}
}
