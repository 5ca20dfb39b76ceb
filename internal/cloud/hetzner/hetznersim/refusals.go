package hetznersim

import (
	"fmt"
	"net/http"

	"drover.dev/drover/internal/cloud/simcore"
)

// Replies to a create, for the core's dial Refuse. The reports of a full placement group give no status.
var (
	UnsupportedLocation = invalid("unsupported location for server type")
	InvalidField        = invalidField("networks", "network zone of the subnet does not match the location")
	PlacementGroupFull  = failure(http.StatusUnprocessableEntity, "placement_group_member_limit_reached", "placement group with ID 404 contains already 10 servers")
	UnknownWords        = failure(http.StatusUnprocessableEntity, "something_new", simcore.UnknownWords)
)

// invalidField explains itself only in its details.
func invalidField(name, words string) simcore.Reply {
	return simcore.Reply{Status: http.StatusUnprocessableEntity, Body: fmt.Appendf(nil,
		`{"error": {"code": "invalid_input", "message": "invalid input in field '%s'", "details": {"fields": [{"name": %[1]q, "messages": [%q]}]}}}`, name, words)}
}
