package openstacksim

import (
	"net/http"

	"drover.dev/drover/internal/cloud/simcore"
)

// Replies to a create, for the core's dial Refuse.
var (
	ZeroDisk     = failure(http.StatusForbidden, "Only volume-backed servers are allowed for flavors with zero disk.")
	PortLimit    = failure(http.StatusForbidden, "Maximum number of ports exceeded")
	UnknownWords = failure(http.StatusBadRequest, simcore.UnknownWords)
)
