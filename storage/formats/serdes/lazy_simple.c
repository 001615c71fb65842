/* LazySimpleSerDe. */
#include "storage/formats/serdes/serdes.h"

#include "storage/formats/text/dialect.h"

const SkepSerde skep_lazy_simple_serde = {
    .class_name = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    .property_keys = skep_text_property_keys,
};
