package digitalocean

import (
	"context"
	"slices"

	"github.com/digitalocean/godo"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func settingsOf(instance v1.Instance) v1.DigitalOceanInstance {
	return ptr.Deref(instance.DigitalOcean, v1.DigitalOceanInstance{})
}

func (*driver) Prepares(instance v1.Instance) bool {
	return settingsOf(instance).Project != "" || len(settingsOf(instance).Volumes) > 0
}

// Prepare finds the project first, so that a misspelled one costs no droplet.
func (d *driver) Prepare(round *cloud.Round, spec cloud.InstanceSpec) {
	d.project(round, spec.Instance)
	cloud.Volumes{Round: round, Service: d}.Ensure(spec, volumesOf(spec.Instance))
}

func (d *driver) CleanUp(round *cloud.Round, spec cloud.InstanceSpec) {
	cloud.Volumes{Round: round, Service: d}.Remove(spec, volumesOf(spec.Instance))
}

func (d *driver) Survey(round *cloud.Round) []cloud.Resource {
	return cloud.Volumes{Round: round, Service: d}.Survey()
}

// project returns the id of the instance's project, or "" if it names none or the round fails.
func (d *driver) project(round *cloud.Round, instance v1.Instance) string {
	wanted := settingsOf(instance).Project
	if wanted == "" {
		return ""
	}
	return round.Resolve("instance.digitalocean.project", cloud.Name{Kind: "project", Name: wanted}, func(ctx context.Context) (string, error) {
		projects, err := all(ctx, d.api.Projects.List)
		switch projects = slices.DeleteFunc(projects, func(p godo.Project) bool { return p.ID != wanted && p.Name != wanted }); {
		case err != nil:
			return "", err
		case len(projects) != 1:
			return "", cloud.Invalidf("the team has %d projects with the name or id %q; doctl projects list shows the ids", len(projects), wanted)
		default:
			return projects[0].ID, nil
		}
	})
}

// NeedsConfiguring is true with a project, which a create cannot name.
func (*driver) NeedsConfiguring(spec cloud.InstanceSpec) bool {
	return settingsOf(spec.Instance).Project != ""
}

func (d *driver) Configure(ctx context.Context, id string, spec cloud.InstanceSpec) error {
	round := cloud.Within(ctx)
	project := d.project(round, spec.Instance)
	if round.Failure != nil {
		return round.Failure
	}
	ctx, wire := cloud.Record(ctx)
	assigned, _, err := d.api.Projects.AssignResources(ctx, project, "do:droplet:"+id)
	if err != nil || len(assigned) == 0 {
		return classify(wire, err)
	}
	// The reply is a 200 all the same.
	if status := assigned[0].Status; status == "not_found" || status == "service_down" {
		return cloud.Refusal(cloud.Unavailable, "DigitalOcean did not move the droplet to its project: "+status)
	}
	return nil
}
