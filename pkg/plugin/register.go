package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/events"
)

const devicesPerCall = 5000

// Registration is a device for NCMP's inventory.
type Registration struct {
	ID          string `json:"cmHandle"`
	AlternateID string `json:"alternateId,omitempty"`
	// ModuleSetTag is shared by devices with the same modules, so that NCMP asks only one of them.
	ModuleSetTag string `json:"moduleSetTag,omitempty"`
	// Private properties come back with each call, as Device.Properties. Public ones are for clients to search.
	Private map[string]string `json:"cmHandleProperties,omitempty"`
	Public  map[string]string `json:"publicCmHandleProperties,omitempty"`
	// PluginURL defaults to the first of NCMP_DMI_URLS.
	PluginURL string `json:"-"`
}

// deviceNames has the ids of registered devices by their alternate ids.
type deviceNames struct {
	ids sync.Map
}

func (n *deviceNames) idOf(alternateID string) string {
	id, _ := n.ids.Load(alternateID)
	text, _ := id.(string)
	return text
}

func newGatewayClient(config Config, log zerolog.Logger) (*http.Client, error) {
	authorities, err := certs.Load(log, certs.Files{Prefix: config.Prefix + "_GATEWAY", CA: config.Plugin.GatewayCAFile})
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: &http.Transport{DialTLSContext: authorities.DialHTTPS(&net.Dialer{}), ForceAttemptHTTP2: true, DisableKeepAlives: true}}, nil
}

// Enrol registers devices in the background once the plugin runs, and logs those that NCMP refuses.
func (k *Kit) Enrol(devices ...Registration) {
	k.remember(devices)
	k.Go("registration", func(ctx context.Context) {
		if err := k.Register(ctx, devices...); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Msg("not all devices are registered")
		}
	})
}

func (k *Kit) remember(devices []Registration) {
	for _, device := range devices {
		if device.AlternateID != "" {
			k.names.ids.Store(device.AlternateID, device.ID)
		}
	}
}

// Register adds devices to NCMP, and leaves those that it has as they are. It waits
// for the gateway until ctx ends. Without NCMP_DMI_GATEWAY_URL it calls nobody.
func (k *Kit) Register(ctx context.Context, devices ...Registration) error {
	k.remember(devices)
	if k.config.Plugin.Gateway == "" {
		return nil
	}
	var urls []string
	byURL := map[string][]Registration{}
	for _, device := range devices {
		url := cmp.Or(device.PluginURL, k.config.Plugin.URLs[0])
		if byURL[url] == nil {
			urls = append(urls, url)
		}
		byURL[url] = append(byURL[url], device)
	}
	var refusals []error
	for _, url := range urls {
		for some := range slices.Chunk(byURL[url], devicesPerCall) {
			refused, err := k.create(ctx, url, some)
			for failures := 1; err != nil; failures++ {
				if !backoff.Outage().Wait(ctx, failures) {
					return err
				}
				k.Log.Warn().Err(err).Msg("cannot register devices; will try again")
				refused, err = k.create(ctx, url, some)
			}
			refusals = append(refusals, refused...)
		}
	}
	k.Log.Info().Int("devices", len(devices)-len(refusals)).Msg("registered")
	return errors.Join(refusals...)
}

func (k *Kit) create(ctx context.Context, pluginURL string, devices []Registration) (refused []error, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s := k.config.Plugin
	body, err := json.Marshal(map[string]any{"dmiPlugin": pluginURL, "createdCmHandles": devices})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(s.Gateway, "/")+"/ncmpInventory/v1/ch", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.GatewayUsername != "" {
		request.SetBasicAuth(s.GatewayUsername, s.GatewayPassword)
	}
	response, err := k.gateway.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return nil, err
	}
	var report struct {
		Failed []struct {
			ID   string      `json:"cmHandle"`
			Code events.Code `json:"errorCode"`
			Text string      `json:"errorText"`
		} `json:"failedCreatedCmHandles"`
	}
	if json.Unmarshal(answer, &report) != nil || report.Failed == nil {
		return nil, fmt.Errorf("the gateway answered %s: %.500s", response.Status, answer)
	}
	for _, failure := range report.Failed {
		if failure.Code != events.AlreadyExists {
			refused = append(refused, fmt.Errorf("the gateway refused %s: %s", failure.ID, failure.Text))
		}
	}
	return refused, nil
}
