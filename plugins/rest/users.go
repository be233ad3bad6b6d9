package main

import (
	"strings"

	"github.com/braidhost/braid/sdk"
)

// profileFields is what the connector gives unless a step says otherwise. Graph's own default has far less.
const profileFields = "id,accountEnabled,businessPhones,city,companyName,country,department,displayName,givenName,jobTitle,mail,mailNickname," +
	"mobilePhone,officeLocation,postalCode,preferredLanguage,state,streetAddress,surname,userPrincipalName,userType"

const profile = "?$select={$select}" + profileFields

var officeUsers = service{
	names: "office365users", title: "Office 365 Users", hosts: graphHosts, example: graphExample,
	rows: []row{
		{ids: "MyProfile_V2", title: "Get my profile", forms: "GET /codeless/v1.0/me", to: "GET /v1.0/me" + profile},
		{ids: "UserProfile_V2", title: "Get a profile", forms: "GET /codeless/v1.0/users/{id}", to: "GET /v1.0/users/{id}" + profile},
		{ids: "Manager_V2", title: "Get a manager", forms: "GET /codeless/v1.0/users/{id}/manager", to: "GET /v1.0/users/{id}/manager" + profile},
		{ids: "DirectReports_V2", title: "Get direct reports", forms: "GET /codeless/v1.0/users/{id}/directReports", to: "GET /v1.0/users/{id}/directReports" + profile + "&$top"},
		{ids: "UserPhoto_V2", title: "Get a photo", forms: "GET /codeless/v1.0/users/{id}/photo/$value", to: "GET /v1.0/users/{id}/photo/$value"},
		{ids: "SearchUserV2", title: "Search for users", forms: "GET /v2/users", takes: "searchTerm top isSearchTermRequired", do: searchUsers},
		graphRequestRow("HttpRequest", "POST /codeless/httprequest", false),
		{ids: "MyProfile", title: "Get my profile (V1)", forms: "GET /users/me", to: "GET /v1.0/me" + profile, do: oneOldUser},
		{ids: "UserProfile", title: "Get a profile (V1)", forms: "GET /users/{userId}", to: "GET /v1.0/users/{userId}" + profile, do: oneOldUser},
		{ids: "Manager", title: "Get a manager (V1)", forms: "GET /users/{userId}/manager", to: "GET /v1.0/users/{userId}/manager" + profile, do: oneOldUser},
		{
			ids: "DirectReports", title: "Get direct reports (V1)", forms: "GET /users/{userId}/directReports", to: "GET /v1.0/users/{userId}/directReports" + profile + "&$top=999",
			do: func(x *call) sdk.Value { return each(x.plain().Get("value"), oldUser) },
		},
		{ids: "SearchUser", title: "Search for users (V1)", forms: "GET /users", takes: "searchTerm top", do: func(x *call) sdk.Value { return searchUsers(x).Get("value") }},
	},
}

// oldUser spells a user as the first version of the connector does.
func oldUser(user sdk.Value) sdk.Value {
	members := []sdk.Member{sdk.M("TelephoneNumber", first(user.Get("businessPhones")))}
	for name := range strings.FieldsSeq("Id AccountEnabled BusinessPhones City CompanyName Country Department DisplayName GivenName JobTitle " +
		"Mail MailNickname mobilePhone OfficeLocation PostalCode Surname UserPrincipalName") {
		members = append(members, sdk.M(name, user.Get(name)))
	}
	return sdk.Object(members...)
}

func oneOldUser(x *call) sdk.Value { return oldUser(x.plain()) }

func searchUsers(x *call) sdk.Value {
	var terms []string
	if term := x.text("searchTerm"); term != "" {
		for name := range strings.FieldsSeq("displayName givenName surname mail mailNickname userPrincipalName") {
			terms = append(terms, "startswith("+name+","+quoted(term)+")")
		}
	} else if x.in.Get("isSearchTermRequired").Bool() {
		return object("value", sdk.Array())
	}
	x.in, x.to = with(x.in, "$filter", strings.Join(terms, " or ")), "GET /v1.0/users"+profile+"&$filter&$top={top}"
	page := x.plain()
	return object("value", each(page.Get("value"), oldUser), "@odata.nextLink", page.Get("@odata.nextLink"))
}
