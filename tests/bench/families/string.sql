SELECT sum(length(upper(url))), sum(instr(agent, 'Firefox')), max(concat(substr(ip, 1, 7), '/', trim(phrase))),
    sum(length(replace(url, '.example', ''))), min(lpad(ip, 15, '0'))
FROM hits
