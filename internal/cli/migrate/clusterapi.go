package migrate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/model"
)

// fromClusterAPI reads both v1beta1 and v1beta2, whose fields do not clash.
func (t *translation) fromClusterAPI(from *source) *v1.MachineDeployment {
	machine := from.at("spec.template.spec")
	ref := machine.at("infrastructureRef")
	if ref.at("kind").peek() != "OpenStackMachineTemplate" {
		return skip(ref, "only an OpenStackMachineTemplate can be translated")
	}
	server, found := t.follow(ref)
	if !found {
		return skip(ref, "its OpenStackMachineTemplate is not in the files; pass that too")
	}
	if config := machine.at("bootstrap.configRef"); config.set() && config.at("kind").peek() != "KubeadmConfigTemplate" && !machine.at("bootstrap.dataSecretName").set() {
		return skip(config, "only a KubeadmConfigTemplate can be translated; write this pool with bootstrap.userData, as examples/k3s.yaml and examples/talos.yaml do")
	}
	pool := newPool(from, cmp.Or(t.namespace, from.Namespace))
	pool.Spec.ClusterName = from.at("spec.clusterName").text()
	machine.at("clusterName").settle()
	kubeconfig := pool.Spec.ClusterName + "-kubeconfig"
	cluster, isNew := t.cluster(model.Key{Namespace: pool.Namespace, Name: pool.Spec.ClusterName}, v1.WorkloadClusterSpec{KubeconfigSecretRef: &v1.SecretRef{Name: kubeconfig}})
	if isNew {
		from.at("spec.clusterName").note("to do: Secret " + kubeconfig + " is Cluster API's and has every permission; give Drover its own from drover install --workload")
	}
	order := from.at("spec.strategy.rollingUpdate.deletePolicy").or(from.at("spec.deletion.order"))
	if order.peek() != "Random" {
		pool.Spec.ScaleDownPolicy = v1.ScaleDownPolicy(order.text())
	}
	template := &pool.Spec.Template.Spec
	template.Version, template.NodeLabels = machine.at("version").text(), v1.Labels{}
	template.DrainTimeout, template.VolumeDetachTimeout = timeout(machine, "nodeDrainTimeout"), timeout(machine, "nodeVolumeDetachTimeout")
	for key, value := range pool.Spec.Template.Metadata.Labels {
		if reachesNode(key) {
			template.NodeLabels[key] = value
		}
	}
	infrastructure := t.openStackCluster(from, pool.Spec.ClusterName)
	template.Instance = openStackInstance(server, infrastructure)
	template.Instance.Zones = listOf(machine.at("failureDomain").text())
	template.AccountName = t.openStackAccount(pool.Namespace, server.at("identityRef").or(infrastructure.at("spec.identityRef")),
		cmp.Or(server.at("cloudName").text(), infrastructure.at("spec.cloudName").peek()))
	t.bootstrap(machine.at("bootstrap"), template, cluster)
	return pool
}

// follow returns the spec of the template that a reference names.
func (t *translation) follow(ref field) (field, bool) {
	document, found := t.documents[reference{ref.at("kind").peek(), ref.of.Namespace, ref.at("name").peek()}]
	if !found {
		return field{}, false
	}
	ref.settle()
	return t.open(document).at("spec.template.spec"), true
}

// reachesNode reports whether Cluster API copies a Machine's label to its Node.
func reachesNode(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "node-role.kubernetes.io" || within(domain, "node-restriction.kubernetes.io") || within(domain, "node."+clusterAPIGroup)
}

// timeout leaves zero unset: to Cluster API it means no limit, and to Drover no wait.
func timeout(machine field, name string) v1.Duration {
	limit := time.Duration(ptr.Deref(machine.at("deletion."+name+"Seconds").number(), 0)) * time.Second
	if parsed, err := time.ParseDuration(machine.at(name).peek()); err == nil {
		machine.at(name).settle()
		limit = parsed
	}
	if limit == 0 {
		return ""
	}
	return v1.Duration(limit.String())
}

// openStackCluster returns the cluster's OpenStackCluster, which is only consulted and so gets no list of fields.
func (t *translation) openStackCluster(from *source, cluster string) field {
	name := cmp.Or(t.documents[reference{"Cluster", from.Namespace, cluster}].Root.Get("spec", "infrastructureRef", "name").String(), cluster)
	document := t.documents[reference{"OpenStackCluster", from.Namespace, name}]
	return field{of: &source{Document: document, settled: map[*manifest.Node]bool{}}, node: document.Root}
}

// openStackAccount reuses the Secret, whose keys clouds.yaml and cacert are also Drover's. The alpha
// versions name the cloud beside the identity.
func (t *translation) openStackAccount(namespace string, identity field, cloudBeside string) string {
	spec, name := v1.CloudAccountSpec{Provider: v1.ProviderOpenStack, Region: identity.at("region").text()}, "openstack"
	reused := identity.at("name").set() && cmp.Or(identity.at("type").peek(), identity.at("kind").peek(), "Secret") == "Secret"
	cloud := cmp.Or(identity.at("cloudName").peek(), cloudBeside)
	if reused {
		name = identity.at("name").peek()
		spec.SecretRef = &v1.SecretRef{Name: name}
		identity.settle()
	}
	name, isNew := t.account(model.Key{Namespace: namespace, Name: name}, spec, []string{identity.at("name").peek(), cloud})
	task := fmt.Sprintf("create Secret %s, with clouds.yaml", name)
	if reused {
		task = fmt.Sprintf("if clouds.yaml in Secret %s has several clouds, add the key cloud with the value %s", spec.SecretRef.Name, cmp.Or(cloud, "of the one to use"))
	}
	if isNew {
		t.Notes = append(t.Notes, identity.of.Problem(identity.path, "to do: %s", task))
	}
	return name
}

// idOrName reads a choice of a resource. Of a filter, Drover has only the name.
func idOrName(f field) string {
	return f.at("id").or(f.at("filter.name")).or(f.at("uuid")).or(f.at("name")).or(f).text()
}

func openStackInstance(server, cluster field) v1.Instance {
	block := v1.OpenStackInstance{
		SecurityGroups: each(server.at("securityGroups"), idOrName), ServerGroup: idOrName(server.at("serverGroup").or(server.at("serverGroupID"))),
		KeyPair: server.at("sshKeyName").text(), ConfigDrive: server.at("configDrive").flag(), Metadata: v1.Tags{},
	}
	for _, entry := range server.at("serverMetadata").children() {
		if key := entry.at("key").text(); key != "" {
			block.Metadata[key] = entry.at("value").text()
		} else if entry.scalar() && entry.node.Key != "" {
			block.Metadata[entry.node.Key] = entry.text()
		}
	}
	if root := server.at("rootVolume"); root.set() {
		block.RootVolume = new(volume(root, root))
	}
	block.Volumes = each(server.at("additionalBlockDevices"), func(device field) v1.OpenStackVolume {
		if device.at("storage.type").text() != "Volume" {
			device.drop("Drover attaches only Cinder volumes")
			return v1.OpenStackVolume{}
		}
		return volume(device, device.at("storage.volume"))
	})

	// Cluster API gives a Machine the cluster's network and its workers' group without being asked.
	network := cmp.Or(cluster.at("status.network.id").peek(), idOrName(cluster.at("spec.network")))
	if group := cluster.at("status.workerSecurityGroup.id").peek(); group != "" {
		block.SecurityGroups = append(block.SecurityGroups, group)
	} else if cluster.node == nil || cluster.node.Get("spec", "managedSecurityGroups") != nil {
		server.at("securityGroups").note("to do: add any group that Cluster API manages for the workers, or pass the OpenStackCluster with its status")
	}
	// The alpha versions list networks too, whose ports come first.
	for _, listed := range server.at("networks").children() {
		port := v1.OpenStackPort{Network: idOrName(listed)}
		if subnets := listed.at("subnets").children(); len(subnets) > 0 {
			port.Subnet = idOrName(subnets[0])
		}
		block.Ports = append(block.Ports, port)
	}
	for _, port := range server.at("ports").children() {
		translated := v1.OpenStackPort{Network: idOrName(port.at("network")), SecurityGroups: each(port.at("securityGroups"), idOrName)}
		if addresses := port.at("fixedIPs").children(); len(addresses) > 0 {
			translated.Subnet = idOrName(addresses[0].at("subnet"))
		}
		if !port.at("network").set() && translated.Subnet == "" {
			translated.Network = network
		}
		block.Ports = append(block.Ports, translated)
	}
	if len(block.Ports) == 0 && network != "" {
		block.Ports = []v1.OpenStackPort{{Network: network}}
	} else if len(block.Ports) == 0 {
		server.at("ports").note("to do: name the cluster's network in openstack.ports, or pass the OpenStackCluster with its status")
	}
	return v1.Instance{
		Types: listOf(idOrName(server.at("flavorID").or(server.at("flavor")))), Image: v1.Image(idOrName(server.at("imageUUID").or(server.at("image")))),
		Tags: flatTags(each(server.at("tags"), field.text)), OpenStack: unlessZero(block),
	}
}

func volume(sized, settings field) v1.OpenStackVolume {
	zone := settings.at("availabilityZone.from")
	return v1.OpenStackVolume{
		SizeGiB: ptr.Deref(sized.at("sizeGiB").or(sized.at("diskSize")).number(), 0), Type: settings.at("type").or(settings.at("volumeType")).text(),
		SameZone: zone.peek() == "Machine" && zone.text() != "",
	}
}
