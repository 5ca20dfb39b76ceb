package vultr

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"drover.dev/drover/internal/cloud"
)

// classify sorts a failure. Vultr has no error codes, so its texts decide, and then the status.
// A nil err stands for a success that lacked what was asked for.
func classify(wire *cloud.Exchange, err error) error {
	if err == nil {
		err = cloud.ErrUnreadable
	}
	words := wordsOf(wire)
	failure := wire.Classify(err, words)
	lower := strings.ToLower(words)
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(lower, text) })
	}
	switch {
	case failure.Class == cloud.Throttled:
	case says("plan is not available", "out of stock", "sold out"):
		failure.Class, failure.Refused = cloud.NoCapacity, true
	case says("server add failed") && says("limit", "maximum", "credit", "fund", "balance"):
		failure.Class, failure.Refused = cloud.OverQuota, true
	case says("support request for access"):
		failure.Class, failure.Refused = cloud.OverQuota, true
	case says("block devices are required"):
		failure.Advise("instance.types: choose a plan with a local disk")
	case says("currently locked"):
		// Vultr sends this as a 500. It is not known as a refusal of a create, so that stays unknown.
		failure.Class = cloud.Busy
	}
	return failure
}

// classifyByID is classify for calls that name a server, where some texts mean that it does not exist.
// A bare 404 does not: a proxy or a wrong endpoint gives one too.
func classifyByID(wire *cloud.Exchange, err error) error {
	words := wordsOf(wire)
	if wire.Status == http.StatusNotFound || wire.Status == http.StatusBadRequest {
		lower := strings.ToLower(words)
		for _, text := range []string{"not found", "invalid instance", "invalid server"} {
			if strings.Contains(lower, text) {
				return cloud.Refusal(cloud.NotFound, words)
			}
		}
	}
	return classify(wire, err)
}

func wordsOf(wire *cloud.Exchange) string {
	var body struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(wire.Body, &body) != nil {
		return ""
	}
	return body.Error
}
