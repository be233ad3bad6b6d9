package main

import "slices"

const (
	compute        = group + "/providers/Microsoft.Compute"
	computeVersion = "?api-version={api-version}2022-03-01"
)

var virtualMachines = service{
	names: "azurevm", title: "Azure VM", hosts: armHosts, example: armExample,
	rows: slices.Concat(
		machineRows("VirtualMachine_", "a virtual machine", compute+"/virtualMachines/{virtualMachineName}",
			row{ids: "Reapply", title: "Reapply", to: "reapply"}),
		machineRows("VirtualMachineInScaleSet_", "a scale set's machine", compute+"/virtualMachineScaleSets/{scaleSetName}/virtualMachines/{instanceId}",
			row{ids: "Reimage", title: "Reimage", to: "reimage"}),
	),
}

// machineRows gives the operations that both kinds of machine have, and one of the kind's own.
// One that only asks for a state, such as started, can be repeated.
func machineRows(prefix, noun, path string, own row) []row {
	rows := []row{{ids: prefix + "Get", title: "Get " + noun, forms: "GET " + path, to: computeVersion}}
	for _, r := range []row{
		{ids: "Start", title: "Start", to: "start", reads: true}, {ids: "Deallocate", title: "Deallocate", to: "deallocate", reads: true},
		{ids: "Poweroff", title: "Power off", to: "powerOff", reads: true}, {ids: "Restart", title: "Restart", to: "restart"},
		{ids: "Redeploy", title: "Redeploy", to: "redeploy"}, own,
	} {
		rows = append(rows, row{ids: prefix + r.ids, title: r.title + " " + noun, forms: "POST " + path + "/" + r.to, to: computeVersion, reads: r.reads, do: accepted})
	}
	return rows
}

const (
	containerGroups  = "/providers/Microsoft.ContainerInstance/containerGroups"
	containerGroup   = group + containerGroups + "/{containerGroupName}"
	containerVersion = "?api-version={x-ms-api-version}2021-10-01"
)

var containerInstances = service{
	names: "aci", title: "Azure Container Instances", hosts: armHosts, example: armExample,
	rows: []row{
		{ids: "ContainerGroups_List", title: "List a subscription's container groups", forms: "GET " + subscription + containerGroups, to: containerVersion},
		{ids: "ContainerGroups_ListByResourceGroup", title: "List a resource group's container groups", forms: "GET " + group + containerGroups, to: containerVersion},
		{ids: "ContainerGroups_Get", title: "Get a container group", forms: "GET " + containerGroup, to: containerVersion},
		{ids: "ContainerGroups_CreateOrUpdate", title: "Create or update a container group", forms: "PUT " + containerGroup, to: containerVersion, body: "containerGroup"},
		{ids: "ContainerGroups_Delete", title: "Delete a container group", forms: "DELETE " + containerGroup, to: containerVersion, do: accepted},
		{ids: "ContainerGroups_Start", title: "Start a container group", forms: "POST " + containerGroup + "/start", to: containerVersion, do: accepted},
		{ids: "ContainerGroups_Stop", title: "Stop a container group", forms: "POST " + containerGroup + "/stop", to: containerVersion, reads: true},
		{ids: "ContainerGroups_Restart", title: "Restart a container group", forms: "POST " + containerGroup + "/restart", to: containerVersion, do: accepted},
		{ids: "ContainerLogs_List", title: "Get a container's logs", forms: "GET " + containerGroup + "/containers/{containerName}/logs", to: containerVersion + "&tail"},
	},
}

const (
	webApp        = group + "/providers/Microsoft.Web/sites/{webAppName}"
	webAppVersion = "?api-version={api-version}2022-03-01"
)

var appService = service{
	names: "azureappservice", title: "Azure App Service", hosts: armHosts, example: armExample,
	rows: []row{
		{ids: "WebAppStart", title: "Start a web app", forms: "POST " + webApp + "/start", to: webAppVersion, reads: true},
		{ids: "WebAppStop", title: "Stop a web app", forms: "POST " + webApp + "/stop", to: webAppVersion, reads: true},
		{ids: "WebAppRestart", title: "Restart a web app", forms: "POST " + webApp + "/restart", to: webAppVersion},
	},
}
