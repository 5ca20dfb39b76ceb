package vultrsim

import (
	"net/http"

	"drover.dev/drover/internal/cloud/simcore"
)

// Replies to a create, for the core's dial Refuse.
var (
	SoldOut          = failure(http.StatusBadRequest, "Cannot add instance plan is not available in the selected region")
	NeedsAccess      = failure(http.StatusBadRequest, "Server add failed: Please open a support request for access to this product.")
	NeedsBlockDevice = failure(http.StatusBadRequest, "Server add failed: One or more block devices are required.")
	UnknownWords     = failure(http.StatusBadRequest, simcore.UnknownWords)
)
