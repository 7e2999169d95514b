package coordinator

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/settings"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

const (
	// describeWait is the longest that a request waits for a plugin's description.
	describeWait    = 500 * time.Millisecond
	describeTimeout = 5 * time.Second
	// descriptionKept is how long the last word of a plugin that no request has named is remembered.
	descriptionKept = 24 * time.Hour
)

// FormSettings say which forms plugins read.
type FormSettings struct {
	Default  string         `envconfig:"NCMP_SUBSCRIPTION_FORM" default:"both" oneof:"both merging data-job none"`
	OfPlugin settings.ByURL `envconfig:"NCMP_PLUGIN_FORMS"`
}

// Validate refuses a word that names no forms.
func (s FormSettings) Validate() error {
	for url, word := range s.OfPlugin {
		if formsNamed(word) == nil {
			return fmt.Errorf("NCMP_PLUGIN_FORMS gives %s the form %q, which is not one of both, merging, data-job, none", url, word)
		}
	}
	return nil
}

func formsNamed(word string) []request.Form {
	return map[string][]request.Form{
		"both": {request.Merging, request.DataJob}, "merging": {request.Merging}, "data-job": {request.DataJob}, "none": {},
	}[word]
}

// Forms knows which forms each plugin reads: by its own setting, else by its description, else by default.
type Forms struct {
	settings FormSettings
	plugins  *dmi.Plugins

	mu    sync.Mutex
	known map[string]*description
}

type description struct {
	forms []request.Form
	// asking is closed when the call in progress ends. It is nil between calls.
	asking chan struct{}
	since  time.Time
	// slow is set where the last call took longer than a request waits.
	slow bool
}

// NewForms returns Forms that ask plugins as they come up.
func NewForms(s FormSettings, plugins *dmi.Plugins) *Forms {
	return &Forms{settings: s, plugins: plugins, known: map[string]*description{}}
}

// Of returns the forms that the handles' plugins read. One that does not answer is taken at its last word.
func (f *Forms) Of(ctx context.Context, handles []subscription.Handle) map[string][]request.Form {
	forms, calls := map[string][]request.Form{}, map[string]<-chan struct{}{}
	for _, h := range handles {
		if _, seen := forms[h.Plugin]; !seen {
			if forms[h.Plugin] = formsNamed(f.settings.OfPlugin.Of(h.Plugin)); forms[h.Plugin] == nil {
				calls[h.Plugin] = f.ask(h.Plugin)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, describeWait)
	defer cancel()
	for url, call := range calls {
		if call != nil {
			select {
			case <-call:
			case <-ctx.Done():
			}
		}
		forms[url] = f.latest(url)
	}
	return forms
}

// ask returns nil where the answer is not worth waiting for.
func (f *Forms) ask(url string) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.known[url]
	if d == nil {
		maps.DeleteFunc(f.known, func(_ string, other *description) bool { return time.Since(other.since) > descriptionKept })
		d = &description{}
		f.known[url] = d
	}
	if d.asking == nil {
		d.asking, d.since = make(chan struct{}), time.Now()
		go f.describe(url, d)
	}
	if d.slow || time.Since(d.since) > describeWait {
		return nil
	}
	return d.asking
}

func (f *Forms) describe(url string, d *description) {
	ctx, cancel := context.WithTimeout(context.Background(), describeTimeout)
	defer cancel()
	var answer *dmiv1.DescribeResponse
	client, err := f.plugins.At(url)
	if err == nil {
		answer, err = client.Describe(ctx)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	close(d.asking)
	if d.asking, d.slow = nil, time.Since(d.since) > describeWait; err != nil {
		return
	}
	d.forms = nil
	for _, form := range answer.GetSubscriptionForms() {
		switch form {
		case dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_MERGING:
			d.forms = append(d.forms, request.Merging)
		case dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_DATA_JOB:
			d.forms = append(d.forms, request.DataJob)
		}
	}
}

func (f *Forms) latest(url string) []request.Form {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d := f.known[url]; d != nil && d.forms != nil {
		return d.forms
	}
	return formsNamed(f.settings.Default)
}
