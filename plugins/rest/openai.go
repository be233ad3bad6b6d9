package main

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/braidhost/braid/sdk"
)

const (
	completions = "POST /openai/deployments/{deploymentId}/chat/completions?api-version={api-version}2024-10-21"
	embeddings  = "POST /openai/deployments/{deploymentId}/embeddings?api-version={api-version}2024-10-21"
	chatOptions = "temperature top_p max_tokens presence_penalty frequency_penalty"
)

var openAI = service{
	names: "azureopenai openai", title: "Azure OpenAI", hosts: "*.openai.azure.com *.cognitiveservices.azure.com",
	example: withHeader("https://RESOURCE.openai.azure.com", "api-key", "${OPENAI_KEY}"),
	rows: []row{
		{ids: "getChatCompletions", title: "Get chat completions", to: completions, takes: "messages " + chatOptions, reads: true, do: chat},
		{ids: "getSingleEmbedding", title: "Get an embedding", to: embeddings, takes: "input", reads: true, do: embedOne},
		{ids: "getArrayEmbeddings", title: "Get embeddings", to: embeddings, takes: "input", reads: true, do: embed},
		{ids: "ChatCompletions_Create", title: "Create a chat completion", forms: "POST /deployments/{deploymentId}/chat/completions", to: completions, reads: true},
		{ids: "SingleEmbedding", title: "Get an embedding", forms: "POST /deployments/{deploymentId}/singleEmbedding", to: embeddings, reads: true, do: embedOne},
		{ids: "MultipleEmbeddings", title: "Get embeddings", forms: "POST /deployments/{deploymentId}/multipleEmbeddings", to: embeddings, reads: true, do: embed},
	},
}

func chat(x *call) sdk.Value {
	messages := each(x.parsed("messages", x.in.Get("messages")), chatMessage)
	answer := x.send(x.expand(x.to), with(pick(x.in, chatOptions), "messages", messages))
	message := first(answer.Get("choices")).Get("message")
	return object("role", message.Get("role"), "content", message.Get("content"), "usage", usage(answer))
}

// chatMessage gives the built-in connector's message as the service takes it. The designer writes roles with a capital,
// and has called the text both content and message. An image is a URL, content or base64.
func chatMessage(m sdk.Value) sdk.Value {
	content := m.Get("content")
	if content.IsNull() {
		content = m.Get("message")
	}
	if content.Kind() != sdk.ArrayKind && !content.IsNull() {
		content = sdk.String(content.Text())
	}
	if image := m.Get("image"); !blank(image) {
		parts := []sdk.Value{object("type", "image_url", "image_url", object("url", imageURL(image)))}
		if !blank(content) {
			parts = slices.Insert(parts, 0, object("type", "text", "text", content))
		}
		content = sdk.Array(parts...)
	}
	return with(m, "message", "", "image", "", "user", "", "content", content, "role", strings.ToLower(m.Get("role").Text()))
}

func imageURL(image sdk.Value) string {
	if image.Kind() == sdk.ContentKind {
		return "data:" + image.ContentType() + ";base64," + base64.StdEncoding.EncodeToString([]byte(image.Text()))
	}
	if strings.Contains(image.Text(), ":") {
		return image.Text()
	}
	return "data:image/png;base64," + image.Text()
}

func usage(answer sdk.Value) sdk.Value {
	u := answer.Get("usage")
	return object("promptTokens", u.Get("prompt_tokens"), "completionTokens", u.Get("completion_tokens"), "totalTokens", u.Get("total_tokens"))
}

func embed(x *call) sdk.Value {
	input := x.in.Get("input")
	if input.IsNull() {
		input = x.body.Get("input")
	}
	answer := x.send(x.expand(x.to), object("input", input))
	data := slices.SortedStableFunc(answer.Get("data").Items(), func(a, b sdk.Value) int {
		i, _ := a.Get("index").Int()
		j, _ := b.Get("index").Int()
		return cmp.Compare(i, j)
	})
	for i, item := range data {
		data[i] = item.Get("embedding")
	}
	return object("embeddings", sdk.Array(data...), "usage", usage(answer))
}

func embedOne(x *call) sdk.Value {
	all := embed(x)
	return object("embedding", first(all.Get("embeddings")), "usage", all.Get("usage"))
}
