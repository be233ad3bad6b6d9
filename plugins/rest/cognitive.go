package main

import "github.com/braidhost/braid/sdk"

const cognitiveHosts = "*.cognitiveservices.azure.com *.api.cognitive.microsoft.com"

var cognitiveExample = withHeader("https://RESOURCE.cognitiveservices.azure.com", "Ocp-Apim-Subscription-Key", "${COGNITIVE_KEY}")

var documentIntelligence = service{
	names: "formrecognizer", title: "Azure AI Document Intelligence", hosts: cognitiveHosts, example: cognitiveExample,
	rows: []row{{
		ids: "AnalyzeDocumentV4", title: "Analyze a document", forms: "POST /connectorinternaldocumentintelligence/documentModels/{modelId}:analyze",
		to: "POST /documentintelligence/documentModels/{modelId}:analyze?api-version={api-version}2024-11-30" +
			"&pages&locale&stringIndexType&features&queryFields&outputContentFormat",
		body: "inputFileContent", takes: "inputFileUrl", reads: true, do: analyzeDocument,
	}},
}

// analyzeDocument starts an analysis, and then asks for it until it has ended.
func analyzeDocument(x *call) sdk.Value {
	if x.step.State == "" {
		if address := x.text("inputFileUrl"); address != "" {
			x.send(x.expand(x.to), object("urlSource", address))
		} else {
			x.send(x.expand(x.to), x.body, "Content-Type", "application/octet-stream")
		}
		if location := x.last.Headers.Get("Operation-Location").Text(); location != "" {
			x.wait(location)
		}
		return x.last.Body
	}
	analysis := x.followState()
	switch analysis.Get("status").Text() {
	case "notStarted", "running":
		x.wait(x.step.State)
	case "failed", "canceled":
		x.err = &sdk.Error{Code: "AnalysisFailed", Message: "the document was not analyzed: " + analysis.Get("error").Text()}
	}
	return analysis
}

var textAnalytics = service{
	names: "cognitiveservicestextanalytics", title: "Azure AI Language", hosts: cognitiveHosts, example: cognitiveExample,
	rows: []row{
		analysisRow("SentimentV3", "Analyze sentiment", "sentiment"),
		analysisRow("KeyPhraseV3", "Find key phrases", "keyPhrases"),
		analysisRow("LanguagesV3", "Detect languages", "languages"),
		analysisRow("EntitiesRecognitionGeneralV3", "Find named entities", "entities/recognition/general"),
		analysisRow("EntitiesLinkingV3", "Link entities", "entities/linking"),
	},
}

func analysisRow(id, title, path string) row {
	return row{ids: id, title: title, forms: "POST /text/analytics/v3.0/" + path, to: "?model-version&showStats", body: "input", reads: true}
}
