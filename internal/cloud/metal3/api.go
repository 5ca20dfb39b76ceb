package metal3

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/internal/cloud"
)

// nothing is the body of a call that has none.
type nothing struct{}

// call makes one request. client-go is not used for it, as it retries and hides whether a request was sent.
func call[In, Out any](ctx context.Context, d *driver, method, url string, in *In, out *Out) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return cloud.Refusal(cloud.Invalid, err.Error())
		}
	}
	return d.exchange(ctx, method, url, &body, func(reply *json.Decoder, _ *cloud.Exchange) error { return reply.Decode(out) })
}

func (d *driver) exchange(ctx context.Context, method, url string, body *bytes.Buffer, read func(*json.Decoder, *cloud.Exchange) error) error {
	ctx, wire := cloud.Record(ctx)
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return cloud.Refusal(cloud.Invalid, "spec.endpoint: "+err.Error())
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := d.client.Do(request)
	if err != nil {
		return classify(wire, err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return classify(wire, nil)
	}
	if err := read(json.NewDecoder(response.Body), wire); err != nil {
		return classify(wire, err)
	}
	return nil
}

func classify(wire *cloud.Exchange, err error) error {
	var status metav1.Status
	_ = json.Unmarshal(wire.Body, &status) // Any other body leaves only the HTTP status to go by.
	failure := wire.Classify(err, status.Message)
	switch {
	case wire.Status == http.StatusConflict:
		failure.Class = cloud.Busy
	// A webhook's refusal is a 403, though the credentials are good.
	case failure.Class == cloud.Unauthorized && strings.HasPrefix(status.Message, "admission webhook"):
		failure.Class = cloud.Invalid
	case wire.Status != http.StatusNotFound:
	case status.Details != nil && status.Details.Name != "":
		failure.Class = cloud.NotFound
	default:
		// A missing CRD gives a 404 that names no object.
		failure.Message = fmt.Sprintf("the cluster does not serve BareMetalHosts; install Metal3's baremetal-operator: %s", failure.Message)
	}
	return failure
}
