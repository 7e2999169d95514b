package modules

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

const libraryNamespace = "urn:ietf:params:xml:ns:yang:ietf-yang-library"

// listed is a module or submodule that a device says it has.
type listed struct {
	name, revision       string
	features, deviations []string
	// allFeatures stands in where the device does not say which it has.
	allFeatures, importOnly bool
}

// list asks a device for its modules, in a fixed order. Its YANG library is complete. Without one, its hello has
// the features and deviations of some modules, and its list of schemas has the others.
func list(ctx context.Context, session *netconf.Session, capabilities []string) ([]listed, error) {
	modules, err := fromLibrary(ctx, session)
	if err == nil && len(modules) == 0 {
		modules, err = fromMonitoring(ctx, session, fromHello(capabilities))
	}
	for _, m := range modules {
		slices.Sort(m.features)
		slices.Sort(m.deviations)
	}
	slices.SortStableFunc(modules, func(a, b listed) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.revision, b.revision)) })
	return slices.CompactFunc(modules, func(a, b listed) bool { return a.name == b.name && a.revision == b.revision }), err
}

// get takes a refusal for an empty answer, since another list may serve.
func get(ctx context.Context, session *netconf.Session, filter string) (*netconf.Element, error) {
	data, err := session.Data(ctx, netconf.Get(filter))
	if _, refused := errors.AsType[*netconf.RPCError](err); refused {
		return nil, nil
	}
	return data, err
}

// fromLibrary reads that of RFC 8525, or the older one of RFC 7895.
func fromLibrary(ctx context.Context, session *netconf.Session) (modules []listed, err error) {
	var data *netconf.Element
	if session.Can(netconf.YANGLibrary11) {
		data, err = get(ctx, session, `<yang-library xmlns="`+libraryNamespace+`"><module-set/></yang-library>`)
	} else if session.Can(netconf.YANGLibrary10) {
		data, err = get(ctx, session, `<modules-state xmlns="`+libraryNamespace+`"><module/></modules-state>`)
	}
	for _, set := range append(slices.Collect(data.Child("yang-library").All("module-set")), data.Child("modules-state")) {
		for _, module := range slices.Concat(slices.Collect(set.All("module")), slices.Collect(set.All("import-only-module"))) {
			m := listed{name: module.Child("name").Text(), revision: module.Child("revision").Text()}
			m.importOnly = module.Name.Local == "import-only-module" || module.Child("conformance-type").Text() == "import"
			for feature := range module.All("feature") {
				m.features = append(m.features, feature.Text())
			}
			for deviation := range module.All("deviation") {
				m.deviations = append(m.deviations, cmp.Or(deviation.Child("name").Text(), deviation.Text()))
			}
			modules = append(modules, m)
			for submodule := range module.All("submodule") {
				modules = append(modules, listed{name: submodule.Child("name").Text(), revision: submodule.Child("revision").Text()})
			}
		}
	}
	return modules, err
}

func fromHello(capabilities []string) (modules []listed) {
	for _, capability := range capabilities {
		_, query, _ := strings.Cut(capability, "?")
		parameters, _ := url.ParseQuery(query) // a bad parameter spoils no other
		commaList := func(name string) []string {
			return strings.FieldsFunc(parameters.Get(name), func(r rune) bool { return r == ',' })
		}
		if name := parameters.Get("module"); name != "" {
			modules = append(modules, listed{name: name, revision: parameters.Get("revision"), features: commaList("features"), deviations: commaList("deviations")})
		}
	}
	return modules
}

// fromMonitoring adds to known the newest revision of each other module among the schemas of RFC 6022.
func fromMonitoring(ctx context.Context, session *netconf.Session, known []listed) ([]listed, error) {
	data, err := get(ctx, session, `<netconf-state xmlns="`+netconf.MonitoringNamespace+`"><schemas/></netconf-state>`)
	others := map[string]listed{}
	for schema := range data.Child("netconf-state").Child("schemas").All("schema") {
		name, revision, format := schema.Child("identifier").Text(), schema.Child("version").Text(), schema.Child("format").Text()
		if (format == "yang" || strings.HasSuffix(format, ":yang")) && revision >= others[name].revision {
			others[name] = listed{name: name, revision: revision, allFeatures: true}
		}
	}
	for _, m := range known {
		delete(others, m.name)
	}
	return slices.AppendSeq(known, maps.Values(others)), err
}
