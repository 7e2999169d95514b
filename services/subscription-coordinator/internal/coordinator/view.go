package coordinator

import (
	"context"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// View is the part of a Coordinator that changes nothing.
type View struct {
	Limits request.Limits
	Policy subscription.Policy
	// Replies is the topic of plugins' replies.
	Replies    string
	CheckTopic func(context.Context, request.Request) error
	// Find returns a create's handles, and the request with the targets that its queries have chosen.
	Find func(context.Context, request.Request) (request.Request, []subscription.Handle, error)
	// AskForms calls the plugins, where KnownForms goes by their last word.
	AskForms   func(context.Context, []subscription.Handle) map[string][]request.Form
	KnownForms func([]subscription.Handle) map[string][]request.Form
	Stored     func(context.Context) subscription.Source
	// Records are what effects would publish: one for each of Sent, and then those of the Outcomes.
	Records func(subscription.Effects) []kafka.Record
}

// View returns what previews are handed.
func (c *Coordinator) View() View {
	pretend := func(context.Context, kafka.TopicSpec) (bool, error) { return true, nil }
	return View{
		Limits: c.Limits, Policy: c.policy, Replies: c.Topics.PluginReplies,
		AskForms: c.Forms.Of, KnownForms: c.Forms.lastWord, Stored: c.Store.Read,
		Find: func(ctx context.Context, r request.Request) (request.Request, []subscription.Handle, error) {
			found, err := c.find(ctx, r)
			return found.request, found.handles, err
		},
		CheckTopic: func(ctx context.Context, r request.Request) error { return c.checkTopic(ctx, r, pretend) },
		Records: func(effects subscription.Effects) (records []kafka.Record) {
			for _, message := range c.messagesOf(effects) {
				message.Record.Topic = c.topicOf(message.Queue)
				records = append(records, message.Record)
			}
			return records
		},
	}
}

// lastWord is Of without a call.
func (f *Forms) lastWord(handles []subscription.Handle) map[string][]request.Form {
	forms := map[string][]request.Form{}
	for _, h := range handles {
		if _, seen := forms[h.Plugin]; !seen {
			if forms[h.Plugin] = formsNamed(f.settings.OfPlugin.Of(h.Plugin)); forms[h.Plugin] == nil {
				forms[h.Plugin] = f.latest(h.Plugin)
			}
		}
	}
	return forms
}
