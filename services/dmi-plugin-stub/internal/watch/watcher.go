package watch

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
)

// Settings say which subscription requests the stub reads.
type Settings struct {
	Form string `envconfig:"NCMP_STUB_SUBSCRIPTION_FORM" default:"both" oneof:"both merging data-job"`
}

// Watcher keeps the watches of all devices.
type Watcher struct {
	Settings Settings
	// URLs are the names by which NCMP addresses the stub.
	URLs     []string
	Topics   kafka.Topics
	DB       *sqldb.DB
	Fleet    *device.Fleet
	Producer *kafka.Producer
}

// Forms are those that the stub reads.
func (w *Watcher) Forms() (forms []dmiv1.SubscriptionForm) {
	if w.Settings.Form != "data-job" {
		forms = append(forms, dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_MERGING)
	}
	if w.Settings.Form != "merging" {
		forms = append(forms, dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_DATA_JOB)
	}
	return forms
}

// Groups has a consumer group's purpose for each topic with requests for the stub.
// Plugins that shared a group would each get only some of their own requests.
func (w *Watcher) Groups() map[string]string {
	groups := map[string]string{}
	for _, name := range w.URLs {
		topic := w.Topics.ForPlugin(strings.TrimSpace(name))
		groups[topic] = "stub-" + events.StableID(topic + strings.Join(w.URLs, ","))[:8]
	}
	return groups
}

// Handle is the kafka.Handler of NCMP's requests.
func (w *Watcher) Handle(ctx context.Context, records []kafka.Record) error {
	for _, record := range records {
		attributes := events.ReadCloudEvent(record)
		if !w.isAddressed(attributes) {
			continue
		}
		request, err := events.DecodePluginSubscription(record.Value)
		if err != nil || w.Settings.Form != "both" && (w.Settings.Form == "data-job") != (request.Job != nil) {
			zerolog.Ctx(ctx).Warn().Err(err).Int64("offset", record.Offset).Msg("cannot read a subscription request in this form")
			continue
		}
		if err := w.answer(ctx, attributes, request, record.Time); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) isAddressed(request events.CloudEvent) bool {
	addressee := strings.TrimSuffix(events.AddresseeOf(request.CorrelationID), "/")
	return (request.Type == events.SubscriptionCreateRequest || request.Type == events.SubscriptionDeleteRequest) &&
		slices.ContainsFunc(w.URLs, func(own string) bool { return strings.TrimSuffix(strings.TrimSpace(own), "/") == addressee })
}

// answer behaves as the worst of the request's devices does, since a reply covers them all.
func (w *Watcher) answer(ctx context.Context, attributes events.CloudEvent, request events.PluginSubscription, sent time.Time) error {
	ids := make([]string, len(request.Handles))
	for i, h := range request.Handles {
		ids[i] = h.ID
	}
	devices, err := w.Fleet.Devices(ctx, ids...)
	if err != nil {
		return err
	}
	accepted, delay := true, device.Duration(0)
	for _, d := range devices {
		behaviour := d.Behaviour.On(device.SubscriptionCalls)
		if behaviour.Silent {
			return nil
		}
		accepted, delay = accepted && behaviour.FailStatus == 0, max(delay, behaviour.Delay)
	}
	// The delay holds up later requests too, as they must be applied in order.
	if delay > 0 && !backoff.Sleep(ctx, time.Until(sent.Add(time.Duration(delay)))) {
		return ctx.Err()
	}
	if accepted {
		if err := w.store(ctx, watchesOf(request), attributes.Type == events.SubscriptionDeleteRequest); err != nil {
			return err
		}
	}
	return w.Producer.Publish(ctx, events.NewSubscriptionReply(accepted).Record(w.Topics.PluginReplies, attributes, uuid.NewString(), time.Now()))
}

func (w *Watcher) store(ctx context.Context, watches []Watch, remove bool) error {
	statement, rows := `INSERT INTO stub_watches (id, device, watch) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, make([][]any, len(watches))
	for i, watch := range watches {
		if rows[i] = []any{watch.key()}; !remove {
			encoded, _ := json.Marshal(watch) // strings always encode
			rows[i] = append(rows[i], url.PathEscape(watch.Device), encoded)
		}
	}
	if remove {
		statement = `DELETE FROM stub_watches WHERE id = $1`
	}
	return w.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error { return tx.ExecEach(ctx, statement, rows) })
}

// Watches returns those of one device, or of device.All.
func (w *Watcher) Watches(ctx context.Context, id string) ([]Watch, error) {
	query, args := `SELECT watch FROM stub_watches ORDER BY device, watch`, []any(nil)
	if id != device.All {
		query, args = `SELECT watch FROM stub_watches WHERE device = $1 ORDER BY watch`, []any{url.PathEscape(id)}
	}
	rows, err := sqldb.Column[[]byte](ctx, w.DB, query, args...)
	watches := make([]Watch, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &watches[i]); err != nil {
			return nil, err
		}
	}
	return watches, err
}
