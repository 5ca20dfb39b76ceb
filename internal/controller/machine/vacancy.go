package machine

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// findFreeHost chooses a free host on a cloud whose instances are claimed, trying the preferred placements
// first. Without one the Machine waits, at no cost in attempts or backoff, so it can move as soon as one is listed.
func (p *pass) findFreeHost(keep bool, preferred ...v1.Placement) (at v1.Placement, freeHost string, found bool) {
	_, claims := p.view.Driver.(cloud.Claimer)
	for _, placement := range slices.Concat(preferred, p.market().Placements()) {
		if !claims {
			return placement, "", true
		}
		if freeHost := p.view.FreeHost(p.instanceSpec(&v1.Attempt{Placement: placement}), keep); freeHost != "" {
			return placement, freeHost, true
		}
	}
	p.instance = model.False(v1.ReasonInsufficientCapacity, "no free host fits the Machine's types, zones and host selector; waiting for one")
	return at, "", false
}
