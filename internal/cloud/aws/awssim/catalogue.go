package awssim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"drover.dev/drover/internal/cloud/simcore"
)

// ARMImage is the one AMI that is not for x86. Parameter is the one parameter that holds an AMI, and that is
// the one whose root device is not /dev/xvda. SecretParameter holds something else.
const (
	ARMImage        = "ami-0a64a64a"
	Parameter       = "/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id"
	SecretParameter = "/database/password"
	parameterImage  = "ami-0b0b0b0b"
)

var zones = []string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}

func offered(kind, zone string) bool { return kind != "m7g.large" || zone != "eu-west-1c" }

func describeImage(form url.Values, _ simcore.Call) simcore.Reply {
	device, arch := "/dev/xvda", "x86_64"
	switch id := form.Get("ImageId.1"); {
	case id == simcore.MissingImage:
		return refusal(simcore.ErrNoImage)
	case strings.HasPrefix(id, "resolve:"):
		return failure(http.StatusBadRequest, "InvalidAMIID.Malformed", fmt.Sprintf(`Invalid id: %q (expecting "ami-...")`, id))
	case id == ARMImage:
		arch = "arm64"
	case id == parameterImage:
		device = "/dev/sda1"
	}
	return document(fmt.Sprintf("<imagesSet><item><rootDeviceName>%s</rootDeviceName><architecture>%s</architecture></item></imagesSet>", device, arch))
}

func getParameters(_ *http.Request, call simcore.Call) simcore.Reply {
	var request struct{ Names []string }
	_ = json.Unmarshal(call.Body, &request) // A malformed body names nothing.
	var reply struct {
		Parameters        []map[string]string
		InvalidParameters []string
	}
	for _, name := range request.Names {
		if value, found := map[string]string{Parameter: parameterImage, SecretParameter: "hunter2"}[name]; found {
			reply.Parameters = append(reply.Parameters, map[string]string{"Name": name, "Value": value})
		} else {
			reply.InvalidParameters = append(reply.InvalidParameters, name)
		}
	}
	return simcore.JSON(http.StatusOK, reply)
}

func describeZones(url.Values, simcore.Call) simcore.Reply {
	var items string
	for _, zone := range zones {
		items += "<item><zoneName>" + zone + "</zoneName></item>"
	}
	return document("<availabilityZoneInfo>" + items + "</availabilityZoneInfo>")
}

func describeOfferings(form url.Values, _ simcore.Call) simcore.Reply {
	if form.Get("LocationType") != "availability-zone" || form.Get("Filter.1.Name") != "instance-type" {
		return failure(http.StatusBadRequest, "InvalidParameterValue", "The simulator lists offerings only by zone and type.")
	}
	var items string
	for i := 1; form.Has(fmt.Sprint("Filter.1.Value.", i)); i++ {
		kind := form.Get(fmt.Sprint("Filter.1.Value.", i))
		for _, zone := range zones {
			if _, known := instanceTypes[kind]; known && offered(kind, zone) {
				items += "<item><instanceType>" + kind + "</instanceType><location>" + zone + "</location></item>"
			}
		}
	}
	return document("<instanceTypeOfferingSet>" + items + "</instanceTypeOfferingSet>")
}
