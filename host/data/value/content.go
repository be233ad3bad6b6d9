package value

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// The properties of an envelope.
const (
	typeKey  = "$content-type"
	dataKey  = "$content"
	formKey  = "$formdata"
	partsKey = "$multipart"
)

// Get finds a property of the envelope, ignoring case. Only "$content" costs base64.
func (c *Content) Get(key string) (Value, bool) {
	switch {
	case strings.EqualFold(key, typeKey):
		return c.Type, true
	case strings.EqualFold(key, dataKey):
		return base64.StdEncoding.EncodeToString(c.Bytes()), true
	}
	return c.Extra.Get(key)
}

// Select is Get for an expression. JSON that was too large to parse may well have the property,
// so "no" would be a wrong answer: it panics with a *LoadError instead.
func (c *Content) Select(key string) (Value, bool) {
	if c.source != nil && c.Size() > MaxParsed && isJSONType(mediaType(c.Type)) && !strings.HasPrefix(key, "$") {
		panic(tooLargeToLoad(c.Size(), MaxParsed))
	}
	return c.Get(key)
}

func (c *Content) object() *Object {
	data, _ := c.Get(dataKey)
	return c.objectWith(data)
}

func (c *Content) objectWith(data Value) *Object {
	return FromMembers(append([]Member{{typeKey, c.Type}, {dataKey, data}}, c.Extra.Members()...))
}

// text decodes the envelope. Bytes that are not text become U+FFFD, as on Azure.
func (c *Content) text() string {
	data := c.Bytes()
	text, err := sharedText(data, c.Type)
	if err != nil {
		return strings.Map(func(r rune) rune { return r }, string(data))
	}
	return text
}

// AsObject returns an object, or the object that an envelope appears as.
func AsObject(v Value) (*Object, bool) {
	if c, ok := v.(*Content); ok {
		return c.object(), true
	}
	o, ok := v.(*Object)
	return o, ok
}

// AsContent returns an envelope, or the one that an object spells out with "$content-type" and
// one of "$content", "$multipart" and "$formdata". An object is decoded once, and then gives the
// same envelope, so a body read back from storage is as cheap in a loop as a fresh one.
func AsContent(v Value) (*Content, bool) {
	c, err := contentOf(v)
	return c, c != nil && err == nil
}

// contentOf gives nil for a value that is no envelope, and an error for a broken one.
func contentOf(v Value) (*Content, error) {
	o, ok := v.(*Object)
	if !ok {
		c, _ := v.(*Content)
		return c, nil
	}
	contentType, ok := Field(o, typeKey).(string)
	if !ok {
		return nil, nil
	}
	known := &o.derive().content
	if c := known.Load(); c != nil {
		return c, nil
	}
	c, err := buildContent(o, contentType)
	if err == nil {
		known.Store(c)
	}
	return c, err
}

func buildContent(o *Object, contentType string) (*Content, error) {
	c := &Content{Type: contentType}
	fields, isForm := Field(o, formKey).([]Value)
	parts, isMultipart := Field(o, partsKey).([]Value)
	if isMultipart {
		c.Extra = Obj(partsKey, parts)
	} else if isForm {
		c.Extra = Obj(formKey, fields)
	}
	var err error
	switch data, given := o.Get(dataKey); {
	case data != nil:
		c.data, err = envelopeBytes(data)
	case isMultipart:
		var whole *Content
		whole, err = encodeMultipart(contentType, parts)
		if err == nil {
			c.Type, c.data, c.source = whole.Type, whole.inMemory(), whole.source
		}
	case isForm:
		c.data = encodeForm(fields)
	case !given:
		return nil, nil
	}
	return c, err
}

func envelopeBytes(content Value) ([]byte, error) {
	text, ok := content.(string)
	if !ok {
		return JSON(content), nil
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("%q must be base64, such as base64() gives: %w", dataKey, err)
	}
	return data, nil
}
