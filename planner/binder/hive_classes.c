#include "planner/binder/hive_classes.h"

/* Those of Hive 2.3 to 4.2. Users put classes in the same packages, so a likely name is not enough: a
 * UDFRank or a GenericUDFMd5 there is not Hive's. */
static const struct {
    const char *prefix, *stems;
} class_names[] = {
    {"UDAF", " Percentile "},
    {"UDF",
     " Acos Ascii Asin Atan Base64 Bin BuildVersion Chr Conv Cos Cosh Crc32 DateFloorDay DateFloorHour"
     " DateFloorMinute DateFloorMonth DateFloorQuarter DateFloorSecond DateFloorWeek DateFloorYear"
     " DayOfMonth DayOfWeek Degrees E Exp FindInSet Hex Hour Json Like Ln Log Log10 Log2 Md5 Minute Month"
     " OPBitShiftLeft OPBitShiftRight OPBitShiftRightUnsigned PI ParseUrl Radians Rand RegExpExtract"
     " RegExpReplace Repeat Replace Reverse Second Sha1 Sign Sin Sinh Space Sqrt Substr Tan Tanh UUID"
     " Unbase64 Unhex Version WeekOfYear Year "},
    {"generic.GenericUDAF",
     " ApproximateDistinct Average CollectList CollectSet ComputeBitVectorHLL ComputeStats ContextNGrams"
     " Correlation Count Covariance CovarianceSample CumeDist DenseRank FirstValue HistogramNumeric Lag"
     " LastValue Lead Max Min NTile PercentRank PercentileApprox PercentileCont PercentileDisc Rank"
     " RowNumber Std StdSample Sum Variance VarianceSample nGrams "},
    {"generic.GenericUDAFBinarySetFunctions$",
     " RegrAvgX RegrAvgY RegrCount RegrIntercept RegrR2 RegrSXX RegrSXY RegrSYY RegrSlope "},
    {"generic.GenericUDF",
     " Abs AddMonths AesDecrypt AesEncrypt Array ArrayAppend ArrayCompact ArrayContains ArrayDistinct"
     " ArrayExcept ArrayIntersect ArrayJoin ArrayMax ArrayMin ArrayPosition ArrayRemove ArraySlice"
     " ArrayUnion AssertTrue BRound Between CastFormat Cbrt Ceil CharacterLength Coalesce Concat ConcatWS"
     " CurrentAuthorizer CurrentCatalog CurrentDatabase CurrentDate CurrentGroups CurrentSchema"
     " CurrentTimestamp CurrentUser Date DateAdd DateDiff DateFormat DateSub DatetimeLegacyHybridCalendar"
     " Decode Deserialize Elt Encode EpochMilli ExtractUnion Factorial Field Floor FormatNumber"
     " FromUnixTime FromUtcTimestamp Greatest Grouping Hash If In InFile Index InitCap Instr JsonRead LTrim"
     " Lag LastDay Lead Least Length Levenshtein LikeAll LikeAny Locate LoggedInUser Lower Lpad Map MapKeys"
     " MapValues Mask MaskFirstN MaskHash MaskLastN MaskShowFirstN MaskShowLastN MonthsBetween MurmurHash"
     " NamedStruct NextDay Nullif Nvl OPFalse OPMod OPNegative OPNotFalse OPNotNull OPNotTrue OPNull"
     " OPPositive OPTrue OctetLength PosMod Power Printf Quarter Quote RTrim Reflect Reflect2 RegExp Round"
     " Rpad Sentences Sha2 Size SortArray SortArrayByField Soundex Split StringToMap Struct SubstringIndex"
     " SurrogateKey ToDate ToUnixTimeStamp ToUtcTimestamp Translate Trim Trunc TypeOf Union UnixTimeStamp"
     " Upper When WidthBucket "},
    {"generic.GenericUDTF", " Explode Inline JSONTuple ParseUrlTuple PosExplode ReplicateRows Stack "},
    {"xml.GenericUDF", " XPath "},
    {"xml.UDF", " XPathBoolean XPathDouble XPathFloat XPathInteger XPathLong XPathShort XPathString "},
};

static const SkepFunctionManual row_sequence = {
    "row_sequence", "row_sequence() -> bigint", "Numbers the rows from 1, in no set order.", NULL,
    NULL,           SKEP_BUILTIN_FORM};

/* A class is named for its function, less underscores, except for these. */
static const SkepProperty other_class_names[] = {
    {"Average", "avg"},
    {"ApproximateDistinct", "approx_distinct"},
    {"Correlation", "corr"},
    {"Covariance", "covar_pop"},
    {"CovarianceSample", "covar_samp"},
    {"Date", "to_date"},
    {"EpochMilli", "to_epoch_milli"},
    {"Json", "get_json_object"},
    {"OPBitShiftLeft", "shiftleft"},
    {"OPBitShiftRight", "shiftright"},
    {"OPBitShiftRightUnsigned", "shiftrightunsigned"},
    {"OPFalse", "isfalse"},
    {"OPMod", "mod"},
    {"OPNegative", "negative"},
    {"OPNotFalse", "isnotfalse"},
    {"OPNotNull", "isnotnull"},
    {"OPNotTrue", "isnottrue"},
    {"OPNull", "isnull"},
    {"OPPositive", "positive"},
    {"OPTrue", "istrue"},
    {"PosMod", "pmod"},
    {"SortArrayByField", "sort_array_by"},
    {"StdSample", "stddev_samp"},
    {"StringToMap", "str_to_map"},
    {"Union", "create_union"},
    {"VarianceSample", "var_samp"},
    {"XPathInteger", "xpath_int"},
};

static bool skip_prefix(const char **text, const char *prefix) {
    bool found = g_str_has_prefix(*text, prefix);
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool is_named_for(const char *stem, const char *function) {
    for (; *function; function++)
        if (*function != '_' && *function != g_ascii_tolower(*stem++))
            return false;
    return !*stem;
}

static const char *stem_of_hive_class(const char *name) {
    if (!skip_prefix(&name, "org.apache.hadoop.hive.ql.udf.") || strchr(name, ' '))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(class_names); i++) {
        const char *stem = name;
        if (!skip_prefix(&stem, class_names[i].prefix))
            continue;
        g_autofree char *word = g_strconcat(" ", stem, " ", NULL);
        if (strstr(class_names[i].stems, word))
            return stem;
    }
    return NULL;
}

const SkepFunctionManual *skep_builtin_for_class(const char *class_name) {
    if (g_str_equal(class_name, "org.apache.hadoop.hive.contrib.udf.UDFRowSequence"))
        return &row_sequence;
    const char *stem = stem_of_hive_class(class_name);
    if (!stem)
        return NULL;
    const char *other =
        skep_properties_get((SkepProperties){G_N_ELEMENTS(other_class_names), other_class_names}, stem);
    if (other)
        return skep_builtin_find(other);
    if (g_str_has_prefix(stem, "DateFloor"))
        skip_prefix(&stem, "Date");
    size_t n;
    for (const SkepFunctionManual *function = skep_builtins(&n); n--; function++)
        if (is_named_for(stem, function->name))
            return function;
    return NULL;
}
