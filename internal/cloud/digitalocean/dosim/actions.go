package dosim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"drover.dev/drover/internal/cloud/simcore"
)

// action says that it errored, and never why.
type action struct {
	Type         string      `json:"type"`
	Status       string      `json:"status"`
	ResourceType string      `json:"resource_type"`
	ResourceID   json.Number `json:"resource_id"`
	Region       string      `json:"region_slug"`
}

// actions answers with the first page of the account's creates, newest first. They outlast their droplets.
func (a api) actions(r *http.Request, call simcore.Call) simcore.Reply {
	perPage, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("per_page"), "20"))
	actions := []action{}
	for _, server := range slices.Backward(a.core.Created()) {
		create := action{"create", "completed", "droplet", json.Number(server.ID), server.Zone}
		if server.Ended != "" {
			create.Status = "errored"
		} else if a.core.Clock.Now().Before(server.Booted) {
			create.Status = "in-progress"
		}
		if server.Account == call.Account && len(actions) < min(perPage, 200) {
			actions = append(actions, create)
		}
	}
	return simcore.JSON(http.StatusOK, map[string][]action{"actions": actions})
}
