package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/braidhost/braid/sdk"
)

const (
	armHosts     = "management.azure.com management.usgovcloudapi.net"
	subscription = "/subscriptions/{subscriptionId}"
	group        = subscription + "/resourcegroups/{resourceGroupName}"
	deployment   = group + "/providers/Microsoft.Resources/deployments/{deploymentName}"
	provider     = subscription + "/providers/{resourceProviderNamespace}"
	resource     = "/providers/{resourceProviderNamespace}/{shortResourceId}"
	// anyResource is resource as the service has it: the connector encodes the slashes of a short id.
	anyResource = "/providers/{resourceProviderNamespace}/{shortResourceId...}"
	armVersion  = "?api-version={x-ms-api-version}2016-06-01"
	armList     = armVersion + "&$filter&$expand&$top"
)

var armExample = withIdentity("https://management.azure.com", "https://management.azure.com")

var resourceManager = service{
	names: "arm", title: "Azure Resource Manager", hosts: armHosts, example: armExample,
	rows: []row{
		{ids: "Subscriptions_List", title: "List subscriptions", forms: "GET /subscriptions", to: armVersion},
		{ids: "Subscriptions_Get", title: "Read a subscription", forms: "GET " + subscription, to: armVersion},
		{ids: "ResourceGroups_List", title: "List resource groups", forms: "GET " + subscription + "/resourcegroups", to: armList},
		{ids: "ResourceGroups_Get", title: "Read a resource group", forms: "GET " + group, to: armVersion},
		{ids: "ResourceGroups_CreateOrUpdate", title: "Create or update a resource group", forms: "PUT " + group, to: armVersion, body: "parameters"},
		{ids: "ResourceGroups_Patch", title: "Update a resource group", forms: "PATCH " + group, to: armVersion, body: "parameters"},
		{ids: "ResourceGroups_Delete", title: "Delete a resource group", forms: "DELETE " + group, to: armVersion, do: accepted},
		{ids: "ResourceGroups_ListResources", title: "List a group's resources", forms: "GET " + group + "/resources", to: armList},
		{ids: "Resources_List", title: "List a subscription's resources", forms: "GET " + subscription + "/resources", to: armList},
		{ids: "Resources_GetById", title: "Read a resource", forms: "GET " + group + resource, to: "GET " + group + anyResource + armList},
		{
			ids: "Resources_CreateOrUpdateById", title: "Create or update a resource", forms: "PUT " + group + resource,
			to: "PUT " + group + anyResource + armVersion, body: "parameters", do: accepted,
		},
		{ids: "Resources_DeleteById", title: "Delete a resource", forms: "DELETE " + group + resource, to: "DELETE " + group + anyResource + armVersion, do: accepted},
		{
			ids: "Resources_Invoke", title: "Invoke a resource's operation", forms: "POST " + group + resource + "/{actionName}",
			to: "POST " + group + anyResource + "/{actionName...}" + armVersion, body: "parameters", do: accepted,
		},
		{ids: "ProviderResources_GetById", title: "Read a provider's resource", forms: "GET " + subscription + resource, to: "GET " + subscription + anyResource + armList},
		{
			ids: "ProviderResources_Invoke", title: "Invoke a provider's operation", forms: "POST " + subscription + resource,
			to: "POST " + subscription + anyResource + armVersion, body: "parameters", do: accepted,
		},
		{ids: "Providers_List", title: "List resource providers", forms: "GET " + subscription + "/providers", to: armVersion + "&$top&$expand"},
		{ids: "Providers_Get", title: "Read a resource provider", forms: "GET " + provider, to: armVersion + "&$expand"},
		{ids: "Providers_Register", title: "Register a resource provider", forms: "POST " + provider + "/register", to: armVersion, reads: true},
		{ids: "Subscriptions_ListLocations", title: "List locations", forms: "GET " + subscription + "/locations", to: armVersion},
		{ids: "Tags_List", title: "List a subscription's tags", forms: "GET " + subscription + "/tagNames", to: armVersion},
		{
			ids: "ResourceGroups_ExportTemplate", title: "Export a group's template", forms: "POST " + group + "/exportTemplate",
			to: armVersion, body: "parameters", reads: true, do: accepted,
		},
		{ids: "Deployments_List", title: "List deployments", forms: "GET " + group + "/providers/Microsoft.Resources/deployments", to: armVersion + "&$filter&$top"},
		{ids: "Deployments_ExportTemplate", title: "Export a deployment's template", forms: "POST " + deployment + "/exportTemplate", to: armVersion, reads: true},
		{ids: "DeploymentOperations_List", title: "List a deployment's operations", forms: "GET " + group + "/deployments/{deploymentName}/operations", to: armVersion + "&$top"},
		{ids: "Deployments_Get", title: "Read a deployment", forms: "GET " + deployment, to: armVersion, takes: "wait", do: deploy},
		{ids: "Deployments_CreateOrUpdate", title: "Deploy a template", forms: "PUT " + deployment, to: armVersion, body: "parameters", takes: "wait", do: deploy},
		{ids: "Deployments_Validate", title: "Validate a template", forms: "POST " + deployment + "/validate", to: armVersion, body: "parameters", reads: true, do: accepted},
		{ids: "Deployments_Cancel", title: "Cancel a deployment", forms: "POST " + deployment + "/cancel", to: armVersion},
		{ids: "Deployments_Delete", title: "Delete a deployment", forms: "DELETE " + deployment, to: armVersion, do: accepted},
	},
}

// accepted is plain for a request that may be answered with 202 and a Location to ask for the result.
func accepted(x *call) sdk.Value {
	if x.step.State == "" {
		x.plain()
	} else {
		x.followState()
	}
	location := cmp.Or(x.last.Headers.Get("Location").Text(), x.step.State)
	if x.last.Status == 202 && location != "" && !x.step.Option("DisableAsyncPattern") {
		x.wait(location)
	}
	return x.last.Body
}

// await sends the row's request. If the step says to wait, it then reads the same resource until a property has one of the final values.
func await(x *call, property string, final ...string) sdk.Value {
	if x.step.State != "" {
		_, path, _ := strings.Cut(x.to, " ")
		x.to = "GET " + path
	}
	body := x.send(x.expand(x.to), x.body)
	if x.in.Get("wait").Bool() && !slices.Contains(final, body.Get("properties").Get(property).Text()) {
		x.wait("begun")
	}
	return body
}

func deploy(x *call) sdk.Value {
	return await(x, "provisioningState", "Succeeded", "Failed", "Canceled", "Deleted")
}

const (
	jobs       = group + "/providers/Microsoft.Automation/automationAccounts/{automationAccount}/jobs"
	jobVersion = "?api-version=2023-11-01"
)

var automation = service{
	names: "azureautomation", title: "Azure Automation", hosts: armHosts, example: armExample,
	rows: []row{
		{ids: "CreateJob", title: "Create a job", forms: "PUT " + jobs, takes: "runbookName wait", do: createJob},
		{ids: "GetStatusOfJob", title: "Get a job's status", forms: "GET " + jobs + "/{jobId}", to: jobVersion},
		{ids: "GetJobOutput", title: "Get a job's output", forms: "GET " + jobs + "/{jobId}/output", to: jobVersion},
	},
}

// createJob names the job after the step, so that a repeat starts no second one.
func createJob(x *call) sdk.Value {
	given := x.body.Get("properties")
	var parameters sdk.Value
	for name, v := range given.Get("parameters").Members() {
		parameters = with(parameters, name, sdk.String(v.Text())) // The service takes only strings, and reads JSON in them.
	}
	x.body = object("properties", with(given, "runbook", object("name", x.text("runbookName")), "parameters", parameters))
	x.to += "/" + guid(x.step.TrackingID) + jobVersion
	job := await(x, "status", "Completed", "Failed", "Stopped", "Suspended")
	// The connector's other operations are given this as the job's name.
	return with(job, "properties", with(job.Get("properties"), "jobId", guid(x.step.TrackingID)))
}

const (
	factory        = group + "/providers/Microsoft.DataFactory/factories/{dataFactoryName}"
	factoryVersion = "?api-version=2018-06-01"
)

var dataFactory = service{
	names: "azuredatafactory", title: "Azure Data Factory", hosts: armHosts, example: armExample,
	rows: []row{
		{
			ids: "CreatePipelineRun", title: "Create a pipeline run", forms: "POST " + factory + "/pipelines/{pipelineName}/CreateRun",
			to: "POST " + factory + "/pipelines/{pipelineName}/createRun" + factoryVersion + "&referencePipelineRunId", body: "parameters",
			do: func(x *call) sdk.Value { return x.send(x.expand(x.to), with(x.parsed("the parameters", x.body))) },
		},
		{
			ids: "GetPipelineRun", title: "Get a pipeline run", forms: "GET " + factory + "/pipelineRuns/{pipelineRunName}",
			to: "GET " + factory + "/pipelineruns/{pipelineRunName}" + factoryVersion,
		},
		{
			ids: "CancelPipelineRun", title: "Cancel a pipeline run", forms: "POST " + factory + "/cancelpipelineRun/{pipelineRunName}",
			to: "POST " + factory + "/pipelineruns/{pipelineRunName}/cancel" + factoryVersion,
		},
	},
}
