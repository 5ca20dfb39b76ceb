package awssim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"drover.dev/drover/internal/cloud/simcore"
)

func (a *api) under(notice string, call simcore.Call) []simcore.Server {
	return slices.DeleteFunc(a.core.Live(), func(s simcore.Server) bool { return s.Account != call.Account || s.Notice != notice })
}

// noticed answers with a set that has the detail for each server under that notice.
func (a *api) noticed(notice, set, detail string) action {
	return func(_ url.Values, call simcore.Call) simcore.Reply {
		var items strings.Builder
		for _, server := range a.under(notice, call) {
			fmt.Fprintf(&items, "<item><instanceId>%s</instanceId>%s</item>", server.ID, detail)
		}
		return document(fmt.Sprintf("<%s>%s</%[1]s>", set, items.String()))
	}
}

type message struct {
	ReceiptHandle string
	Body          string `json:",omitempty"`
}

// queue is an SQS queue with one warning for each server under a spot notice. A poll returns at once.
func (a *api) queue(r *http.Request, call simcore.Call) simcore.Reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.Header.Get("X-Amz-Target") == "AmazonSQS.DeleteMessageBatch" {
		var request struct{ Entries []message }
		_ = json.Unmarshal(call.Body, &request) // A malformed body deletes nothing.
		for _, entry := range request.Entries {
			a.delivered[entry.ReceiptHandle] = true
		}
		return simcore.JSON(http.StatusOK, struct{}{})
	}
	var messages []message
	for _, server := range slices.Concat(a.under(SpotNotice, call), a.under(QueuedNotice, call)) {
		if !a.delivered[server.ID] {
			messages = append(messages, message{server.ID, fmt.Sprintf(
				`{"source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": %q, "instance-action": "terminate"}}`, server.ID)})
		}
	}
	return simcore.JSON(http.StatusOK, map[string][]message{"Messages": messages})
}
