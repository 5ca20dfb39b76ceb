package awssim

import (
	"net/http"

	"drover.dev/drover/internal/cloud/simcore"
)

// Replies to a launch, for the core's dial Refuse.
var (
	NoSpotRole = failure(http.StatusForbidden, "AuthFailure.ServiceLinkedRoleCreationNotPermitted",
		"The provided credentials do not have permission to create the service-linked role for EC2 Spot Instances.")
	VCPULimit    = failure(http.StatusBadRequest, "VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit allows.")
	UnknownWords = failure(http.StatusBadRequest, "SomethingNew", simcore.UnknownWords)
)
