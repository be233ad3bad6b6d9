package queue

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/braidhost/braid/host/data/value"
)

// The message annotations that Braid writes.
const (
	keyAnnotation         = "x-opt-braid-key"
	secretAnnotation      = "x-opt-braid-secret"
	reasonAnnotation      = "x-opt-deadletter-reason"
	descriptionAnnotation = "x-opt-deadletter-description"
)

func toAMQP(m *Message) *amqp.Message {
	out := &amqp.Message{
		Header:      &amqp.MessageHeader{Durable: true, Priority: 4, TTL: m.TimeToLive},
		Annotations: amqp.Annotations{keyAnnotation: m.Key},
		Properties: &amqp.MessageProperties{
			MessageID: m.ID, ContentType: optional(m.ContentType), Subject: optional(m.Label), To: optional(m.To), ReplyTo: optional(m.ReplyTo),
			GroupID: optional(m.SessionID), ReplyToGroupID: optional(m.ReplyToSession), CreationTime: &m.Enqueued,
		},
		ApplicationProperties: nativeProperties(m.Properties),
		Data:                  [][]byte{m.Body},
	}
	if m.Secret {
		out.Annotations[secretAnnotation] = true
	}
	if m.CorrelationID != "" {
		out.Properties.CorrelationID = m.CorrelationID
	}
	return out
}

func fromAMQP(in *amqp.Message) *Delivery {
	p, header := deref(in.Properties), deref(in.Header)
	d := &Delivery{Redelivered: !header.FirstAcquirer, Message: Message{
		ID: nativeText(p.MessageID), CorrelationID: nativeText(p.CorrelationID), ContentType: deref(p.ContentType), Label: deref(p.Subject),
		To: deref(p.To), ReplyTo: deref(p.ReplyTo), SessionID: deref(p.GroupID), ReplyToSession: deref(p.ReplyToGroupID),
		Properties: propertiesOf(in.ApplicationProperties), TimeToLive: header.TTL, Enqueued: deref(p.CreationTime), Secret: in.Annotations[secretAnnotation] == true,
		DeadLetterReason: nativeText(in.Annotations[reasonAnnotation]), DeadLetterDescription: nativeText(in.Annotations[descriptionAnnotation]),
	}}
	if d.DeadLetterReason == "" {
		d.DeadLetterReason = nativeText(in.Annotations["x-first-death-reason"])
	}
	switch body := in.Value.(type) {
	case nil:
		d.Body = in.GetData()
		if len(in.Data) > 1 {
			d.Body = bytes.Join(in.Data, nil)
		}
		if len(in.Sequence) > 0 {
			d.setJSON(in.Sequence)
		}
	case []byte:
		d.Body = body
	case string:
		d.Body = []byte(body)
	default:
		d.setJSON(body)
	}
	d.Identity = nativeText(in.Annotations[keyAnnotation])
	if d.Identity == "" {
		sum := sha256.Sum256(d.Body)
		d.Identity, d.Certainty = d.ID+"\n"+string(sum[:])+string(value.JSON(d.Properties)), Named
		if d.ID == "" {
			d.Certainty = Anonymous
		}
	}
	return d
}

// setJSON gives a body of AMQP's own types as JSON.
func (d *Delivery) setJSON(body any) {
	d.ContentType = "application/json"
	d.Body, d.Unreadable = json.Marshal(body)
}

// nativeProperties converts properties to the types that client libraries send.
func nativeProperties(properties *value.Object) map[string]any {
	if properties.Len() == 0 {
		return nil
	}
	native := make(map[string]any, properties.Len())
	for name, v := range properties.All() {
		number, isNumber := value.Numeric(v)
		_, isBool := v.(bool)
		_, isText := v.(string)
		switch whole, isWhole := number.(int64); {
		case isBool || isText || v == nil:
			native[name] = v
		case isWhole:
			native[name] = whole
		case isNumber:
			var fraction float64
			_ = json.Unmarshal(value.JSON(v), &fraction) // It is a number.
			native[name] = fraction
		default:
			native[name] = value.Text(v)
		}
	}
	return native
}

// propertiesOf reverses nativeProperties. Types that JSON lacks become text.
func propertiesOf(native map[string]any) *value.Object {
	properties := value.NewObject(len(native))
	for _, name := range slices.Sorted(maps.Keys(native)) {
		switch v := native[name].(type) {
		case nil, bool, int64:
			properties.Set(name, v)
		case int8, int16, int32, uint8, uint16, uint32, uint64, float32, float64:
			number, err := value.ParseJSONString(fmt.Sprint(v))
			if err != nil {
				number = fmt.Sprint(v) // NaN, or an infinity.
			}
			properties.Set(name, number)
		default:
			properties.Set(name, nativeText(v))
		}
	}
	return properties
}

func nativeText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(v)
}
