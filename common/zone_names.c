/* A zone that is not listed has the names of one that is, if their abbreviations and offsets agree. */
#include "common/zone_names.h"

#include "common/date_pattern.h"

enum { WINTER, SUMMER, ALL_YEAR, N_SEASONS };

typedef struct {
    const char *region;
    int winter_offset_minutes;
    const char *abbreviations[N_SEASONS], *names[N_SEASONS];
} Zone;

// clang-format off
#define WITH_DAYLIGHT(stem) {stem " Standard Time", stem " Daylight Time", stem " Time"}
#define WITH_SUMMER(stem) {stem " Standard Time", stem " Summer Time", stem " Time"}
static const Zone zones[] = {
    {"UTC", 0, {"UTC", "UTC", "UTC"}, {"Coordinated Universal Time", "Coordinated Universal Time", "Coordinated Universal Time"}},
    {"GMT", 0, {"GMT", "GMT", "GMT"}, {"Greenwich Mean Time", "Greenwich Mean Time", "Greenwich Mean Time"}},
    {"America/Los_Angeles", -480, {"PST", "PDT", "PT"}, WITH_DAYLIGHT("Pacific")},
    {"America/Denver", -420, {"MST", "MDT", "MT"}, WITH_DAYLIGHT("Mountain")},
    {"America/Chicago", -360, {"CST", "CDT", "CT"}, WITH_DAYLIGHT("Central")},
    {"America/New_York", -300, {"EST", "EDT", "ET"}, WITH_DAYLIGHT("Eastern")},
    {"America/Anchorage", -540, {"AKST", "AKDT", "AKT"}, WITH_DAYLIGHT("Alaska")},
    {"Pacific/Honolulu", -600, {"HST", "HDT", "HST"}, WITH_DAYLIGHT("Hawaii-Aleutian")},
    {"America/Halifax", -240, {"AST", "ADT", "AT"}, WITH_DAYLIGHT("Atlantic")},
    {"America/St_Johns", -210, {"NST", "NDT", "NT"}, WITH_DAYLIGHT("Newfoundland")},
    {"America/Sao_Paulo", -180, {"BRT", "BRST", "BRT"}, WITH_SUMMER("Brasilia")},
    {"America/Argentina/Buenos_Aires", -180, {"ART", "ARST", "ART"}, WITH_SUMMER("Argentina")},
    {"America/Bogota", -300, {"COT", "COT", "COT"}, WITH_DAYLIGHT("Colombia")},
    {"Europe/London", 0, {"GMT", "BST", "BT"}, {"Greenwich Mean Time", "British Summer Time", "British Time"}},
    {"Europe/Lisbon", 0, {"WET", "WEST", "WET"}, WITH_SUMMER("Western European")},
    {"Europe/Paris", 60, {"CET", "CEST", "CET"}, WITH_SUMMER("Central European")},
    {"Europe/Athens", 120, {"EET", "EEST", "EET"}, WITH_SUMMER("Eastern European")},
    {"Europe/Moscow", 180, {"MSK", "MSD", "MT"}, WITH_SUMMER("Moscow")},
    {"Africa/Johannesburg", 120, {"SAST", "SAST", "SAT"}, WITH_DAYLIGHT("South Africa")},
    {"Africa/Lagos", 60, {"WAT", "WAT", "WAT"}, WITH_DAYLIGHT("West Africa")},
    {"Africa/Nairobi", 180, {"EAT", "EAT", "EAT"}, {"East Africa Time", "East Africa Time", "Eastern Africa Time"}},
    {"Africa/Maputo", 120, {"CAT", "CAT", "CAT"}, {"Central Africa Time", "Central Africa Time", "Central Africa Time"}},
    {"Asia/Kolkata", 330, {"IST", "IST", "IT"}, WITH_DAYLIGHT("India")},
    {"Asia/Jerusalem", 120, {"IST", "IDT", "IT"}, WITH_DAYLIGHT("Israel")},
    {"Asia/Dubai", 240, {"GST", "GST", "GT"}, WITH_DAYLIGHT("Gulf")},
    {"Asia/Karachi", 300, {"PKT", "PKT", "PKT"}, WITH_DAYLIGHT("Pakistan")},
    {"Asia/Bangkok", 420, {"ICT", "ICT", "ICT"}, {"Indochina Time", "Indochina Time", "Indochina Time"}},
    {"Asia/Jakarta", 420, {"WIB", "WIB", "WIB"}, {"Western Indonesia Time", "Western Indonesia Time", "West Indonesia Time"}},
    {"Asia/Shanghai", 480, {"CST", "CDT", "CT"}, WITH_DAYLIGHT("China")},
    {"Asia/Hong_Kong", 480, {"HKT", "HKT", "HKT"}, WITH_DAYLIGHT("Hong Kong")},
    {"Asia/Singapore", 480, {"SGT", "SGT", "SGT"}, WITH_DAYLIGHT("Singapore")},
    {"Asia/Manila", 480, {"PST", "PST", "PT"}, WITH_DAYLIGHT("Philippine")},
    {"Asia/Seoul", 540, {"KST", "KST", "KT"}, WITH_DAYLIGHT("Korean")},
    {"Asia/Tokyo", 540, {"JST", "JST", "JT"}, WITH_DAYLIGHT("Japan")},
    {"Australia/Perth", 480, {"AWST", "AWDT", "AWT"}, {"Australian Western Standard Time", "Australian Western Daylight Time", "Western Australia Time"}},
    {"Australia/Adelaide", 570, {"ACST", "ACDT", "ACT"}, {"Australian Central Standard Time", "Australian Central Daylight Time", "Central Australia Time"}},
    {"Australia/Sydney", 600, {"AEST", "AEDT", "AET"}, {"Australian Eastern Standard Time", "Australian Eastern Daylight Time", "Eastern Australia Time"}},
    {"Pacific/Auckland", 720, {"NZST", "NZDT", "NZT"}, WITH_DAYLIGHT("New Zealand")},
};
// clang-format on

const char *skep_zone_name(GTimeZone *zone, gint64 instant, SkepZoneStyle style) {
    const Zone *found = zone ? NULL : zones;
    int interval = zone ? g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant) : 0;
    int season = zone && g_time_zone_is_dst(zone, interval) ? SUMMER : WINTER;
    for (const Zone *known = zones; zone && known < zones + G_N_ELEMENTS(zones); known++) {
        bool is_alike =
            g_str_equal(known->abbreviations[season], g_time_zone_get_abbreviation(zone, interval)) &&
            (known->winter_offset_minutes + 60 * season) * 60 == g_time_zone_get_offset(zone, interval);
        if ((is_alike && !found) || g_str_equal(known->region, g_time_zone_get_identifier(zone)))
            found = known;
    }
    if (!found)
        return NULL;
    return style == SKEP_ZONE_GENERIC_SHORT ? found->abbreviations[ALL_YEAR]
                                            : found->names[style == SKEP_ZONE_GENERIC ? ALL_YEAR : season];
}

const char *skep_read_zone_name(const char **at, const char *end) {
    for (size_t i = 0; i < G_N_ELEMENTS(zones); i++)
        if (skep_read_name(at, end, zones[i].names, N_SEASONS, G_MAXINT, &(int32_t){0}))
            return zones[i].region;
    return NULL;
}

const char *skep_zone_abbreviated(const char *text, size_t length) {
    for (size_t i = 0; i < G_N_ELEMENTS(zones); i++)
        for (int season = 0; season < N_SEASONS; season++)
            if (strlen(zones[i].abbreviations[season]) == length &&
                memcmp(zones[i].abbreviations[season], text, length) == 0)
                return zones[i].region;
    return NULL;
}
