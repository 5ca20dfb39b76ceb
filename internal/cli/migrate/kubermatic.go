package migrate

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// kubermaticCloud is how one cloudProviderSpec translates.
type kubermaticCloud struct {
	instance func(providerSpec) v1.Instance
	// credentials are its fields that go in the account's Secret, and keys is what that Secret needs.
	credentials []string
	keys        string
	// regional is set where its region is the account's, not a zone.
	regional bool
}

var kubermaticClouds = map[v1.Provider]kubermaticCloud{
	v1.ProviderVultr:        {instance: providerSpec.vultr, credentials: []string{"apiKey"}, keys: "token"},
	v1.ProviderHetzner:      {instance: providerSpec.hetzner, credentials: []string{"token"}, keys: "token"},
	v1.ProviderDigitalOcean: {instance: providerSpec.digitalOcean, credentials: []string{"token"}, keys: "token"},
	v1.ProviderAWS: {
		instance: providerSpec.aws, regional: true, keys: "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and any AWS_ROLE_ARN",
		credentials: []string{"accessKeyId", "secretAccessKey", "assumeRoleARN", "assumeRoleExternalID"},
	},
	v1.ProviderOpenStack: {
		instance: providerSpec.openStack, regional: true, keys: "clouds.yaml",
		credentials: []string{
			"identityEndpoint", "username", "password", "applicationCredentialID", "applicationCredentialSecret",
			"domainName", "projectName", "projectID", "tenantName", "tenantID", "tokenId",
		},
	},
}

func (t *translation) fromKubermatic(from *source) *v1.MachineDeployment {
	machine := from.at("spec.template.spec")
	value := machine.at("providerSpec.value")
	from.anyCase = value.path
	provider := v1.Provider(value.at("cloudProvider").text())
	cloud, known := kubermaticClouds[provider]
	if !known {
		return skip(value.at("cloudProvider"), "only vultr, hetzner, digitalocean, aws and openstack can be translated")
	}
	pool := newPool(from, cmp.Or(t.Namespace, t.Home))
	spec, template := providerSpec{value.at("cloudProviderSpec"), value.at("operatingSystem"), t}, &pool.Spec.Template.Spec
	template.Instance = cloud.instance(spec)
	template.Instance.SSHAuthorizedKeys = each(value.at("sshPublicKeys"), field.text)
	template.NodeLabels, template.NodeAnnotations = machine.at("metadata.labels").pairs(), machine.at("metadata.annotations").pairs()
	if kubelet := machine.at("versions.kubelet").text(); kubelet != "" {
		template.Version = "v" + strings.TrimPrefix(kubelet, "v")
	}
	spec.system.drop("the image decides, and it needs cloud-init and apt or dnf")

	account := v1.CloudAccountSpec{Provider: provider}
	if cloud.regional {
		account.Region = spec.text("region")
	}
	var credentials []any
	for _, name := range cloud.credentials {
		if secret := spec.at(name); secret.set() {
			credentials = append(credentials, name, secret.node.Value())
			secret.drop("credentials go in the account's Secret")
		}
	}
	var isNew bool
	if template.AccountName, isNew = t.account(model.Key{Namespace: pool.Namespace, Name: string(provider)}, account, credentials); isNew {
		t.needSecret(spec.field, model.Key{Namespace: pool.Namespace, Name: template.AccountName}, cloud.keys)
	}
	cluster, isNew := t.cluster(model.Key{Namespace: pool.Namespace, Name: cmp.Or(t.Cluster, "home")}, v1.WorkloadClusterSpec{Local: true})
	if pool.Spec.ClusterName = cluster.Name; isNew {
		from.at("spec").note(toDo + "set cloudProvider: External on WorkloadCluster " + cluster.Name + " if the cluster runs a cloud controller manager")
	}
	return pool
}

// providerSpec is a cloudProviderSpec. Its values may also be written as {value: x}, or as a reference.
type providerSpec struct {
	field
	system field
	files  *translation
}

func (p providerSpec) text(name string) string { return p.resolve(p.at(name)) }

func (p providerSpec) list(name string) []string { return each(p.at(name), p.resolve) }

func (p providerSpec) flag(name string) bool { return p.at(name).at("value").or(p.at(name)).flag() }

// resolve follows a reference to a ConfigMap of the files. It leaves Secrets alone, as the result is printed.
func (p providerSpec) resolve(f field) string {
	if ref := f.at("configMapKeyRef"); ref.set() {
		held := p.files.documents[reference{"ConfigMap", ref.at("namespace").peek(), ref.at("name").peek()}].Root.Get("data", ref.at("key").peek())
		if held != nil {
			ref.settle()
			return held.String()
		}
		f.drop("its ConfigMap is not in the files")
		return ""
	}
	if f.at("secretKeyRef").set() {
		f.drop("its value is in a Secret")
		return ""
	}
	return f.at("value").or(f).text()
}

// imageOfSystem is what machine-controller boots where the spec names no image.
func (p providerSpec) imageOfSystem(images map[string]v1.Image) v1.Image {
	image := images[p.system.peek()]
	if image != "" {
		p.system.settle()
	}
	return image
}

// unlessZero leaves out a provider block that says nothing.
func unlessZero[T any](block T) *T {
	if model.Digest(block) == model.Digest(struct{}{}) {
		return nil
	}
	return &block
}

func (p providerSpec) vultr() v1.Instance {
	region := p.text("region")
	block := v1.VultrInstance{BareMetal: p.flag("physicalMachine"), EnableIPv6: p.flag("enableIPv6")}
	if vpcs := p.list("vpcId"); len(vpcs) > 0 {
		block.VPCs = map[string]v1.CloudNames{region: vpcs}
	}
	return v1.Instance{
		Types: listOf(p.text("plan")), Zones: listOf(region), Image: v1.Image(p.text("osId")), Tags: flatTags(p.list("tags")), Vultr: unlessZero(block),
	}
}

func (p providerSpec) digitalOcean() v1.Instance {
	return v1.Instance{
		Types: listOf(p.text("size")), Zones: listOf(p.text("region")), Tags: flatTags(p.list("tags")),
		Image:        p.imageOfSystem(map[string]v1.Image{"ubuntu": "ubuntu-24-04-x64", "rockylinux": "rockylinux-9-x64"}),
		DigitalOcean: unlessZero(v1.DigitalOceanInstance{EnableIPv6: p.flag("ipv6"), Monitoring: p.flag("monitoring")}),
	}
}

func (p providerSpec) hetzner() v1.Instance {
	location := p.text("location")
	if location == "" {
		// A data centre such as fsn1-dc14 is named after its location.
		location, _, _ = strings.Cut(p.text("datacenter"), "-")
	}
	refused := func(name string) bool { return !p.flag(name) && p.at(name).at("value").or(p.at(name)).scalar() }
	block := v1.HetznerInstance{DisablePublicIPv4: refused("assignPublicIPv4"), DisablePublicIPv6: refused("assignPublicIPv6")}
	block.FirewallIDs, block.FirewallNames = p.hetznerIDsOrNames("firewalls")
	if ids, names := p.hetznerIDsOrNames("networks"); len(ids) > 0 {
		block.Networks = map[string]v1.HetznerIDs{location: ids}
	} else if len(names) > 0 {
		block.NetworkNames = map[string]v1.HetznerNames{location: names}
	}
	block.Spread = p.text("placementGroupPrefix") != ""
	image := v1.Image(p.text("image"))
	if image == "" {
		image = p.imageOfSystem(map[string]v1.Image{"ubuntu": "ubuntu-24.04", "rockylinux": "rocky-9"})
	}
	return v1.Instance{Types: listOf(p.text("serverType")), Zones: listOf(location), Image: image, Tags: p.at("labels").pairs(), Hetzner: unlessZero(block)}
}

// hetznerIDsOrNames reads a list that may have both. Drover's has one or the other, so it is all names unless it is all ids.
func (p providerSpec) hetznerIDsOrNames(name string) (ids v1.HetznerIDs, names v1.HetznerNames) {
	names = p.list(name)
	for _, entry := range names {
		if number, err := strconv.ParseInt(entry, 10, 64); err == nil {
			ids = append(ids, v1.HetznerID(number))
		}
	}
	if len(ids) == len(names) {
		return ids, nil
	} else if len(ids) > 0 {
		p.at(name).note(toDo + "has both ids and names; put each one's name in place of its id")
	}
	return nil, names
}

func (p providerSpec) aws() v1.Instance {
	zone := p.text("availabilityZone")
	block := v1.AWSInstance{
		SecurityGroupIDs: p.list("securityGroupIDs"), InstanceProfile: p.text("instanceProfile"),
		RootVolume: unlessZero(v1.AWSRootVolume{
			SizeGiB: ptr.Deref(p.at("diskSize").number(), 0), Type: p.text("diskType"), IOPS: ptr.Deref(p.at("diskIops").number(), 0), Encrypted: p.flag("ebsVolumeEncrypted"),
		}),
		// machine-controller asks for a public address unless it is told not to.
		PublicIPv4: new(p.flag("assignPublicIP") || !p.at("assignPublicIP").scalar()),
	}
	if subnet := p.text("subnetId"); subnet != "" {
		block.Subnets = v1.ByZone{zone: subnet}
	}
	p.at("vpcId").drop("the subnet decides")
	instance := v1.Instance{Types: listOf(p.text("instanceType")), Zones: listOf(zone), Image: v1.Image(p.text("ami")), Tags: p.at("tags").pairs()}
	if instance.Image == "" {
		p.at("ami").note(toDo + "set instance.image to an AMI's id, as Drover does not search for one")
	}
	if p.flag("isSpotInstance") {
		instance.CapacityTypes, block.SpotMaxPrice = []v1.CapacityType{v1.Spot}, p.text("spotInstanceConfig.maxPrice")
	}
	instance.AWS = unlessZero(block)
	return instance
}

func (p providerSpec) openStack() v1.Instance {
	block := v1.OpenStackInstance{
		SecurityGroups: p.list("securityGroups"), ServerGroup: p.text("serverGroup"), ConfigDrive: p.flag("configDrive"),
		// machine-controller sends its tags as the server's metadata.
		Metadata: p.at("tags").pairs(),
	}
	if len(p.at("securityGroups").children()) == 0 {
		// machine-controller makes this group. With Neutron's default one, new Nodes could not reach the old.
		block.SecurityGroups = []string{"kubernetes-v1"}
	}
	networks, subnet := lists.Unique(append(listOf(p.text("network")), p.list("networks")...)), p.text("subnet")
	if len(networks) == 0 && subnet != "" {
		networks = []string{""}
	}
	for _, network := range networks {
		block.Ports, subnet = append(block.Ports, v1.OpenStackPort{Network: network, Subnet: subnet}), ""
	}
	if size := p.at("rootDiskSizeGB").number(); size != nil {
		block.RootVolume = &v1.OpenStackVolume{SizeGiB: *size, Type: p.text("rootDiskVolumeType")}
	}
	if network := p.text("floatingIpPool"); network != "" {
		block.FloatingIP = &v1.OpenStackFloatingIP{Network: network}
	}
	return v1.Instance{Types: listOf(p.text("flavor")), Zones: listOf(p.text("availabilityZone")), Image: v1.Image(p.text("image")), OpenStack: unlessZero(block)}
}
