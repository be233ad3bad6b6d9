package main

import (
	"encoding/base64"
	"strings"

	"github.com/braidhost/braid/sdk"
)

const (
	communicationHosts = "*.communication.azure.com"
	emailVersion       = "?api-version=2023-03-31"
)

var communicationExample = withIdentity("https://RESOURCE.communication.azure.com", "https://communication.azure.com")

var communicationEmail = service{
	names: "acsemail", title: "Azure Communication Services Email", hosts: communicationHosts, example: communicationExample,
	rows: []row{
		{ids: "SendEmailGAVersion", title: "Send an email", forms: "POST /emails:sendGAVersion", to: "POST /emails:send" + emailVersion, body: "emailMessage", do: sendServiceEmail},
		{ids: "GetMessageStatusGAVersion", title: "Get an email's status", forms: "GET /emails/operations/{operationId}", to: emailVersion},
	},
}

var communicationSMS = service{
	names: "azurecommunicationservicessms", title: "Azure Communication Services SMS", hosts: communicationHosts, example: communicationExample,
	rows: []row{{ids: "SendSMSv2", title: "Send a text message", forms: "POST /v2/sms", to: "POST /sms?api-version=2021-03-07"}},
}

var priorities = map[string]string{"high": "1", "low": "5"}

// sendServiceEmail turns the connector's list of headers into an object. The service has no importance, other than as a header.
func sendServiceEmail(x *call) sdk.Value {
	m := x.body
	headers := object("x-priority", priorities[strings.ToLower(m.Get("importance").Text())])
	for header := range m.Get("headers").Items() {
		headers = with(headers, header.Get("name").Text(), header.Get("value").Text())
	}
	mail := with(pick(m, "senderAddress replyTo userEngagementTrackingDisabled"),
		"recipients", pick(m.Get("recipients"), "to cc bcc"), "content", pick(m.Get("content"), "subject html plainText"), "headers", headers)
	if files := m.Get("attachments"); files.Len() > 0 {
		mail = with(mail, "attachments", each(files, func(file sdk.Value) sdk.Value {
			data := x.decoded("an attachment's content", file.Get("contentInBase64"))
			return with(pick(file, "name contentType"), "contentInBase64", base64.StdEncoding.EncodeToString(data))
		}))
	}
	return x.send(x.to, mail)
}
