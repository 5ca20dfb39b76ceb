package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

type operation[In, Out any] func(context.Context, *In, ...func(*ec2.Options)) (*Out, error)

// operations are the EC2 calls that the driver makes. Were the driver to hold the client itself, the linker
// would keep all of its hundreds of operations, which are as large as the rest of Drover.
type operations struct {
	CreateTags                      operation[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	DeleteTags                      operation[ec2.DeleteTagsInput, ec2.DeleteTagsOutput]
	DescribeAvailabilityZones       operation[ec2.DescribeAvailabilityZonesInput, ec2.DescribeAvailabilityZonesOutput]
	DescribeImages                  operation[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	DescribeInstanceStatus          operation[ec2.DescribeInstanceStatusInput, ec2.DescribeInstanceStatusOutput]
	DescribeInstanceTypeOfferings   operation[ec2.DescribeInstanceTypeOfferingsInput, ec2.DescribeInstanceTypeOfferingsOutput]
	DescribeInstanceTypes           operation[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	DescribeInstances               operation[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	DescribeSecurityGroups          operation[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]
	DescribeSpotInstanceRequests    operation[ec2.DescribeSpotInstanceRequestsInput, ec2.DescribeSpotInstanceRequestsOutput]
	GetConsoleOutput                operation[ec2.GetConsoleOutputInput, ec2.GetConsoleOutputOutput]
	ModifyNetworkInterfaceAttribute operation[ec2.ModifyNetworkInterfaceAttributeInput, ec2.ModifyNetworkInterfaceAttributeOutput]
	RebootInstances                 operation[ec2.RebootInstancesInput, ec2.RebootInstancesOutput]
	RunInstances                    operation[ec2.RunInstancesInput, ec2.RunInstancesOutput]
	StartInstances                  operation[ec2.StartInstancesInput, ec2.StartInstancesOutput]
	StopInstances                   operation[ec2.StopInstancesInput, ec2.StopInstancesOutput]
	TerminateInstances              operation[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]
}

func operationsOf(client *ec2.Client) operations {
	return operations{
		CreateTags:                      client.CreateTags,
		DeleteTags:                      client.DeleteTags,
		DescribeAvailabilityZones:       client.DescribeAvailabilityZones,
		DescribeImages:                  client.DescribeImages,
		DescribeInstanceStatus:          client.DescribeInstanceStatus,
		DescribeInstanceTypeOfferings:   client.DescribeInstanceTypeOfferings,
		DescribeInstanceTypes:           client.DescribeInstanceTypes,
		DescribeInstances:               client.DescribeInstances,
		DescribeSecurityGroups:          client.DescribeSecurityGroups,
		DescribeSpotInstanceRequests:    client.DescribeSpotInstanceRequests,
		GetConsoleOutput:                client.GetConsoleOutput,
		ModifyNetworkInterfaceAttribute: client.ModifyNetworkInterfaceAttribute,
		RebootInstances:                 client.RebootInstances,
		RunInstances:                    client.RunInstances,
		StartInstances:                  client.StartInstances,
		StopInstances:                   client.StopInstances,
		TerminateInstances:              client.TerminateInstances,
	}
}
