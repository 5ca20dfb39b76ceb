package dosim

import (
	"net/http"

	"drover.dev/drover/internal/cloud/simcore"
)

// CustomImage is the one image that the account has uploaded. SSHKey and Fingerprint name its one key.
const (
	CustomImage = "143115012"
	SSHKey      = "512189"
	Fingerprint = "3b:16:bf:e4:8b:00:8b:b8:59:8c:a9:d3:f0:19:45:fa"
)

func serveCatalogue(mux *http.ServeMux, front simcore.Front) {
	type region struct {
		Slug      string `json:"slug"`
		Available bool   `json:"available"`
	}
	// Closed regions stay listed.
	listed := []region{{Slug: "ams1"}}
	for _, slug := range regions {
		listed = append(listed, region{slug, true})
	}
	mux.Handle("GET /v2/regions", front.Handle(simcore.OpOther, func(*http.Request, simcore.Call) simcore.Reply {
		return simcore.JSON(http.StatusOK, map[string][]region{"regions": listed})
	}))
	mux.Handle("GET /v2/images/{image}", front.Handle(simcore.OpOther, func(r *http.Request, _ simcore.Call) simcore.Reply {
		if r.PathValue("image") == simcore.MissingImage {
			return reply(simcore.Reply{}, simcore.ErrNotFound)
		}
		image := map[string]string{"slug": r.PathValue("image"), "type": "base"}
		if r.PathValue("image") == CustomImage {
			image = map[string]string{"type": "custom"}
		}
		return simcore.JSON(http.StatusOK, map[string]map[string]string{"image": image})
	}))
	mux.Handle("GET /v2/account/keys", front.Handle(simcore.OpOther, func(*http.Request, simcore.Call) simcore.Reply {
		return simcore.Reply{Status: http.StatusOK, Body: []byte(`{"ssh_keys": [{"id": ` + SSHKey + `, "fingerprint": "` + Fingerprint + `"}], "links": {}}`)}
	}))
}
