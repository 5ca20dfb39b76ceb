package aws

import (
	"cmp"
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"drover.dev/drover/internal/cloud"
)

// New builds the driver. Unless ambient credentials are allowed and needed, it reads nothing but its config.
func New(config cloud.Config) (cloud.Driver, error) {
	read := config.SecretText
	settings := sdk.Config{
		Region:     cmp.Or(config.Account.Region, read("AWS_REGION"), read("AWS_DEFAULT_REGION")),
		HTTPClient: cloud.NewClient(config.Transport, ""), BaseEndpoint: cloud.Optional(config.Account.Endpoint), AppID: "drover",
		Retryer: func() sdk.Retryer { return sdk.NopRetryer{} },
	}
	key, secret := read("AWS_ACCESS_KEY_ID"), read("AWS_SECRET_ACCESS_KEY")
	switch {
	case config.Offline && config.Account.SecretRef != nil:
		// The Secret may hold the region, and keys for an endpoint.
		return &driver{region: settings.Region}, nil
	case settings.Region == "":
		return nil, cloud.Refusal(cloud.Invalid, "spec.region: name the AWS region, such as eu-west-1")
	case config.Offline && config.Account.Endpoint == "":
		return &driver{region: settings.Region}, nil
	case key != "" && secret != "":
		settings.Credentials = credentials.NewStaticCredentialsProvider(key, secret, read("AWS_SESSION_TOKEN"))
	case key != "" || secret != "" || !config.Ambient && !config.Offline:
		return nil, cloud.Refusal(cloud.Invalid, "spec.secretRef: name a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; "+
			"to use Drover's own credentials instead, run it with --ambient-credentials and put the account in its namespace")
	case config.Account.Endpoint != "":
		return nil, cloud.Refusal(cloud.Invalid, "spec.endpoint: Drover's own credentials are sent only to AWS; remove it, or give keys")
	default:
		ambient, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(settings.Region))
		if err != nil {
			return nil, cloud.Refusal(cloud.Invalid, "reading Drover's own AWS configuration: "+err.Error())
		}
		settings.Credentials = ambient.Credentials
	}
	if role := read("AWS_ROLE_ARN"); role != "" {
		settings.Credentials = sdk.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID = "drover", cloud.Optional(read("AWS_EXTERNAL_ID"))
		}))
	}
	d := &driver{region: settings.Region, credentials: settings.Credentials, clients: clientsOf(settings), sts: sts.NewFromConfig(settings)}
	d.Tagger, d.Cloud = d.changeTags, d
	if account := config.Account.AWS; account != nil && account.InterruptionQueueURL != "" {
		return &listener{driver: d, sqs: sqs.NewFromConfig(settings), queue: account.InterruptionQueueURL}, nil
	}
	return d, nil
}
