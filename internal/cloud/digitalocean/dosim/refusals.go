package dosim

import "drover.dev/drover/internal/cloud/simcore"

// Replies to a create, for the core's dial Refuse.
var (
	SizeUnavailable = invalid("This size is unavailable.")
	SizeElsewhere   = invalid("The size you selected is not available in the selected region.")
	ImageElsewhere  = invalid("The image you selected is not available in the selected region.")
	SizeRestricted  = invalid("This size is currently restricted, please open a ticket to increase your account tier.")
	GPULimit        = invalid("creating this/these droplet(s) will exceed your GPU limit")
	UnknownWords    = invalid(simcore.UnknownWords)
)
